"""`onnxdoctor.compare_torch`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from onnxdoctor.api import arguments, runtime_arguments
from onnxdoctor.api.arguments import Files, in_keywords, whole
from onnxdoctor.api.showing import ShownModel, fails
from onnxdoctor.diff.pytorch import results
from onnxdoctor.model.reader import Source
from onnxdoctor.report.view import View
from onnxdoctor.runtime.ways import one_backend


@dataclass(frozen=True, kw_only=True, repr=False)
class TorchResult(ShownModel, results.TorchResult):
    """Whether an export computes what its module does. If not, `module` names where they part."""


@in_keywords
def compare_torch(
    module: Any,
    model: Source | BytesIO,
    inputs: Any = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    dims: Mapping[str, int | Iterable[int]] | None = None,
    no_probes: bool = False,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    backend: str | None = None,
    provider: str | None = None,
    optimization: str | None = None,
    threads: int | None = None,
    custom_ops: Files = (),
    timeout: float | None = None,
    fail_on: str = "error",
) -> TorchResult:
    """Compare an export with its `torch.nn.Module`, on `inputs` and at other sizes.

    `inputs` is a tensor, a tuple of arguments or a dict of keyword arguments. `dims` has the sizes
    to try of an axis, in the place of the usual ones. The module is left as it was.
    """
    from onnxdoctor.commands import compare_torch as command  # it imports torch

    settings = arguments.settings(None, None, custom_ops, fail_on)
    exported = (
        model.getvalue() if isinstance(model, BytesIO) else getattr(model, "model_proto", model)
    )
    arguments.reads(settings, exported)
    options = command.TorchOptions(
        module,
        inputs,
        kwargs or {},
        one_backend(runtime_arguments.backends(backend, provider, optimization, threads)),
        runtime_arguments.tolerance(rtol, atol),
        {
            name: [whole("dims", s) for s in (sizes if isinstance(sizes, Iterable) else [sizes])]
            for name, sizes in (dims or {}).items()
        },
        not no_probes,
        whole("seed", seed),
        runtime_arguments.seconds(timeout),
    )
    result = command.compare_torch(exported, settings, options)
    return TorchResult.of(result, View("compare_torch"), fails_gate=fails(result, settings))
