"""Puts a module into eval mode for one run, and then restores its state."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any

import numpy as np

from onnxdoctor.diff.pytorch.torch_api import TorchModule, TorchTensor, torch


@contextmanager
def borrowed(module: TorchModule, seed: int) -> Iterator[None]:
    """Sets up a seeded run of the module in eval mode, without gradients.

    Afterwards the module's modes, hooks, attributes and buffers are restored, and so are the random
    number generators.
    """
    with ExitStack() as stack:
        for part in module.modules():
            _restore_on_exit(part, stack)
            part.training = False  # and not `eval()`, which a module may have overridden
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        devices = sorted({p.device.index for p in module.parameters() if p.is_cuda})
        stack.enter_context(torch.random.fork_rng(devices))
        random.seed(seed)
        np.random.seed(seed)
        for generator in (
            torch.default_generator,
            *(torch.cuda.default_generators[d] for d in devices),
        ):
            generator.manual_seed(seed)
        # No export takes the fast path of attention, which leaves zeros at padded positions.
        fast_path = torch.backends.mha
        stack.callback(fast_path.set_fastpath_enabled, fast_path.get_fastpath_enabled())
        fast_path.set_fastpath_enabled(False)
        stack.enter_context(torch.no_grad())
        yield


def _restore_on_exit(part: TorchModule, stack: ExitStack) -> None:
    own = vars(part)
    if isinstance(part, torch.jit.ScriptModule):  # its mode is not among its attributes
        stack.callback(setattr, part, "training", part.training)
    for container in (own, *(held for held in own.values() if isinstance(held, dict | list | set))):
        stack.callback(_refill, container, copy(container))
    tensors = [*part.buffers(recurse=False), *filter(torch.is_tensor, own.values())]
    if getattr(part, "max_norm", None):  # such an Embedding rescales its weight as it runs
        tensors += part.parameters(recurse=False)
    for tensor in tensors:
        if not torch.nn.parameter.is_lazy(tensor):
            stack.callback(_restore_tensor, tensor, tensor.data, tensor.detach().clone())


def _refill(container: Any, content: Any) -> None:
    if isinstance(container, list):
        container[:] = content
    elif container or content:
        container.clear()
        container.update(content)


def _restore_tensor(tensor: TorchTensor, storage: TorchTensor, content: TorchTensor) -> None:
    """Restores a tensor's storage and content through `data`, so that autograd sees no change."""
    if tensor.layout == torch.strided and not tensor.is_meta:
        tensor.data = storage
        if not torch.equal(storage, content):
            with torch.inference_mode(storage.is_inference()):
                storage.copy_(content)
