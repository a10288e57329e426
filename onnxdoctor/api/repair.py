"""`onnxdoctor.repair`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from onnxdoctor.api import arguments, runtime_arguments
from onnxdoctor.api.arguments import Dims, File, Files, Names, Shapes, access, in_keywords
from onnxdoctor.api.configuration import Configured
from onnxdoctor.api.runtime_arguments import Samples, Values
from onnxdoctor.api.showing import ShownModel, findings, named, short
from onnxdoctor.commands import repair as command
from onnxdoctor.commands.guard import guard
from onnxdoctor.commands.repair_folder import repair_any
from onnxdoctor.core.results import Pinnable
from onnxdoctor.core.settings import parse_budget
from onnxdoctor.model.reader import Source
from onnxdoctor.repair import results
from onnxdoctor.report.content.repair import verdict
from onnxdoctor.report.view import View
from onnxdoctor.runtime.ways import one_backend
from onnxdoctor.targets.names import parse_targets


@dataclass(frozen=True, kw_only=True, repr=False)
class RepairResult(ShownModel, results.RepairResult):
    """It is `ok` if the model was healthy, or has been cured and verified."""

    def _subject(self, *, for_people: bool) -> Any:
        return named(self) if for_people else self

    def _gist(self) -> str:
        return f"{short(self.path)}{verdict(self)} {findings(self.diagnostics)}".strip()


@in_keywords
def repair(
    model: Source,
    output: File | None = None,
    *,
    variant: str | None = None,
    new_variant: str | None = None,
    max_size: int | str | None = None,
    precision: str | None = None,
    speed: bool = False,
    reference: Source | None = None,
    target: Names | None = None,
    best_effort: bool = False,
    unsafe_fixes: bool = False,
    inputs: Values | None = None,
    expect: Values | None = None,
    samples: Samples | None = None,
    text: Names = (),
    max_new_tokens: int | None = None,
    image: arguments.Image = None,
    seed: int = 0,
    min_cosine: float | None = None,
    min_top1: float | None = None,
    max_error: float | None = None,
    at_least: runtime_arguments.Limits = None,
    at_most: runtime_arguments.Limits = None,
    dims: Dims = None,
    input_shapes: Shapes = None,
    backend: str | None = None,
    provider: str | None = None,
    optimization: str | None = None,
    threads: int | None = None,
    select: Names | None = None,
    extend_select: Names = (),
    ignore: Names = (),
    custom_ops: Files = (),
    config: File | None = None,
    timeout: float | None = None,
    all: bool = False,  # noqa: A002 - each is named after its option
) -> RepairResult:
    """Write a cured model, verified by running it. Without `output`, only say what it takes."""
    selection = arguments.selection(select, extend_select, ignore)
    own = arguments.settings(
        dims,
        input_shapes,
        custom_ops,
        image=image,
        selection=(selection,),
        targets=parse_targets(target or ()),
    )
    configured = Configured(config)
    settings = configured.under(own, model)
    options = command.RepairOptions(
        arguments.file("output", output),
        runtime_arguments.source(inputs, seed, samples, text, max_new_tokens),
        one_backend(runtime_arguments.backends(backend, provider, optimization, threads)),
        reference,
        runtime_arguments.values("expect", expect),
        runtime_arguments.gates(min_cosine, min_top1, max_error),
        next(iter(arguments.chosen("precision", precision, ["float16", "int8"])), None),
        best_effort,
        unsafe_fixes,
        runtime_arguments.seconds(timeout),
        Pinnable(tuple(own.dims), tuple(own.input_shapes)),
        selection,
        limits=runtime_arguments.limits(at_least, at_most),
        max_size=None if max_size is None else max(parse_budget(max_size, "max_size"), 1),
        speed=speed,
    )
    reads = arguments.reads(settings, model, *([] if reference is None else [reference]))
    reads += [*configured.reads, *runtime_arguments.read_by(options.source)]
    reads += access("expect", options.expect, "output")
    guard(reads, [*access("output", options.output, is_model=True)])
    result = repair_any(model, variant, new_variant, partial(configured.under, own), options)
    return RepairResult.of(result, View("repair", everything=all))
