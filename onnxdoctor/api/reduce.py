"""`onnxdoctor.reduce`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from onnxdoctor.api import arguments, folders, runtime_arguments
from onnxdoctor.api.arguments import Dims, File, Files, Names, Shapes, access, in_keywords
from onnxdoctor.api.configuration import Configured
from onnxdoctor.api.runtime_arguments import Values
from onnxdoctor.api.showing import ShownModel, named, short
from onnxdoctor.commands import reduce as command
from onnxdoctor.commands.diff import Run
from onnxdoctor.commands.guard import guard
from onnxdoctor.commands.usage import require_for_reduce
from onnxdoctor.core import catalogue
from onnxdoctor.core.results import Pinnable
from onnxdoctor.model.reader import Source
from onnxdoctor.reduce import results
from onnxdoctor.report.view import View
from onnxdoctor.runtime.storage.files import require_savable
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, plural
from onnxdoctor.targets.names import parse_targets


@dataclass(frozen=True, kw_only=True, repr=False)
class ReduceResult(ShownModel, results.ReduceResult):
    """It is `ok` if a smaller model was written. `reduction` tells of that."""

    def _subject(self, *, for_people: bool) -> Any:
        return named(self) if for_people else self

    def _gist(self) -> str:
        if self.reduction is None:
            return super()._gist()
        (before, after), fault = self.reduction.nodes, self.reduction.fault
        return f"{short(self.path)}{plural(before, 'node')} → {after:,}: {fault.message}"


@in_keywords
def reduce(
    model: Source,
    output: File,
    *,
    variant: str | None = None,
    fault: str | None = None,
    rule: str | None = None,
    test: str | None = None,
    match: str | None = None,
    target: Names | None = None,
    weights: bool = False,
    inputs: Values | None = None,
    text: Names = (),
    image: arguments.Image = None,
    seed: int = 0,
    save_inputs: File | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    dims: Dims = None,
    input_shapes: Shapes = None,
    backend: Names | None = None,
    provider: Names | None = None,
    optimization: Names | None = None,
    threads: int | None = None,
    custom_ops: Files = (),
    config: File | None = None,
    timeout: float | None = None,
) -> ReduceResult:
    """Write the smallest model that still shows a fault. Raises DoctorError if there is none."""
    own = arguments.settings(
        dims,
        input_shapes,
        custom_ops,
        image=image,
        targets=parse_targets(target or ()),
        weights=weights,
    )
    configured, model = Configured(config), folders.one_graph(model, variant)
    settings = configured.under(own, model)
    if rule is not None and rule not in (known := catalogue.families()):
        raise DoctorError(f"there is no rule `{rule}`{did_you_mean(rule, known)}")
    request = command.Request(
        arguments.required_file("output", output),
        Run(
            runtime_arguments.backends(backend, provider, optimization, threads),
            runtime_arguments.source(inputs, seed, text=text),
            runtime_arguments.tolerance(rtol, atol),
            runtime_arguments.seconds(timeout),
        ),
        next(map(results.FaultKind, arguments.chosen("fault", fault, ("check", "run"))), None),
        rule,
        test,
        match,
        arguments.file("save_inputs", save_inputs),
        Pinnable(tuple(own.dims), tuple(own.input_shapes)),
    )
    require_for_reduce(request)
    guard(
        [
            *arguments.reads(settings, model),
            *configured.reads,
            *runtime_arguments.read_by(request.run.source),
        ],
        [
            *access("output", request.output, is_model=True),
            *access("save_inputs", request.save_inputs, "input"),
        ],
    )
    if request.save_inputs:  # before the search, which may be long
        require_savable(request.save_inputs)
    return ReduceResult.of(command.reduce(model, settings, request), View("reduce"))
