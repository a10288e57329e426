"""Imports PyTorch, which is optional. It is typed as Any, so that mypy does not need it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeAlias

from onnxdoctor.model.arrays import Array, widened
from onnxdoctor.support.errors import DoctorError

try:
    torch: Any = import_module("torch")
except ImportError as error:
    raise DoctorError(
        f"comparing with the source needs PyTorch ({error}); install it, as the extra `torch` does"
    ) from None

TorchTensor: TypeAlias = Any
TorchModule: TypeAlias = Any
# Takes a torch function's name, operands and result, and gives the result to use in its place.
Observer: TypeAlias = Callable[[str, Any, Any], Any]


class Observing(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """A context in which the result of each of torch's functions passes through an observer."""

    def __init__(self, observer: Observer) -> None:
        super().__init__()
        self._observer = observer

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        return self._observer(getattr(func, "__name__", ""), (args, kwargs or {}), result)


def like(array: Array, tensor: TorchTensor) -> TorchTensor:
    """Converts an array into a tensor with the dtype and the device of `tensor`."""
    return torch.tensor(widened(array).copy(), dtype=tensor.dtype, device=tensor.device)
