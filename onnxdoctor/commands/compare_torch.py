"""`compare_torch`: an export against the PyTorch module that it was made from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from onnxdoctor.commands.common import examine, pinnable, subject_of
from onnxdoctor.core.settings import Settings
from onnxdoctor.diff.pytorch import noise
from onnxdoctor.diff.pytorch.comparing import Comparing
from onnxdoctor.diff.pytorch.judging import Export
from onnxdoctor.diff.pytorch.results import TorchResult
from onnxdoctor.diff.pytorch.source import ModuleError, Returned, SourceModule, readings
from onnxdoctor.examination.outcomes import Match
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.suspect.training_mode import TRAINING_MODE
from onnxdoctor.model.graph import Model
from onnxdoctor.model.reader import Source
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import quoted


class TorchOptions(NamedTuple):
    module: Any
    inputs: Any
    kwargs: Mapping[str, Any]
    backend: Backend
    tolerance: Tolerance
    sizes: Mapping[str, Sequence[int]]  # to try of an axis, in the place of the usual ones
    probes: bool  # whether any other inputs than the given ones are tried
    seed: int
    timeout: float | None  # for each run of the model


def compare_torch(source: Source, settings: Settings, options: TorchOptions) -> TorchResult:
    return examine(source, settings, TorchResult, partial(_compare, settings, options))


def _compare(settings: Settings, options: TorchOptions, model: Model, path: str) -> TorchResult:
    steady = noise.without_draws(model)
    backend = options.backend.tuned(custom_ops=settings.custom_ops)
    with Runner(steady or model, backend, options.timeout) as runner:
        runner.preload()
        subject = subject_of(runner.model, settings)
        pinnable(subject).require(options.sizes, ())
        source, returned = _first_run(options, model, is_steady=steady is not None)
        export = Export(source, runner, subject.analysis, options.tolerance)
        found = Comparing(export, subject, returned, options.seed)
        if options.probes and not found.blamed:
            found.vary(options.sizes)
    causes = list(found.blamed.values())
    findings = [blamed.finding for blamed, _ in causes] + [*found.gaps(), *found.findings]
    if not causes:  # onnxruntime's optimiser drops such a Dropout, and another runtime may not
        findings += (f for f in engine.suspicions(subject) if f.rule is TRAINING_MODE)
    return TorchResult(
        path=path,
        diagnostics=engine.diagnose(findings, settings),
        source=type(source.module).__name__,
        module=causes[0][0].module if causes else None,
        comparisons=found.given.comparisons,
        sizes=found.sizer.given,
        trials=tuple(found.trials),
        inputs=causes[0][1] if causes else None,
        notes=tuple(_notes(source, found, options)),
    )


def _first_run(
    options: TorchOptions, model: Model, *, is_steady: bool
) -> tuple[SourceModule, Returned]:
    errors = []
    for reading in readings(options.module, options.inputs, options.kwargs, model.main.inputs):
        try:
            source = replace(reading, is_steady=is_steady)
            return source, source.run({})
        except ModuleError as error:
            errors.append(error)
    raise DoctorError(f"the module fails on `inputs`: {errors[0]}") from errors[0].__cause__


def _notes(source: SourceModule, found: Comparing, options: TorchOptions) -> Iterator[str]:
    given = found.given
    if any(part.training for part in source.module.modules()):
        yield "the module is in training mode, and was compared in eval mode"
    if source.is_steady:
        yield f"on both sides, each normal or uniform draw was replaced by {noise.DRAW}"
    if given.outputs and (left := [p for p in given.results if p not in given.wires.values()]):
        yield f"the model has no output for the module's {quoted(left)}"
    if options.probes and given.match in (Match.FAILS, Match.DIFFERS) and found.sizer.given:
        yield "other sizes are tried once the given inputs match"
