"""`diff`: what changed between two models, and where their results part."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.commands.common import examine, subject_of
from onnxdoctor.commands.real_samples import as_tensors
from onnxdoctor.core.catalogue import is_selected
from onnxdoctor.core.cost import ModelCost
from onnxdoctor.core.results import ModelResult, Pinnable
from onnxdoctor.core.settings import Gates, Settings
from onnxdoctor.diff import static
from onnxdoctor.diff.results import DiffResult, Level
from onnxdoctor.diff.weights import Weight
from onnxdoctor.inference import custom
from onnxdoctor.inference.cost.total import cost_of
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.data.external_data import EXTERNAL_DATA
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.reader import Source
from onnxdoctor.runtime.backend import Backend, backend_named
from onnxdoctor.runtime.messages import Ending
from onnxdoctor.runtime.options import InputSource, Tolerance
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import plural, quoted

if TYPE_CHECKING:  # without --run, numpy is not imported
    from onnxdoctor.diff.running.paired import PairedRun

MAX_COSTED_NODES = 15_000  # past that, inferring both models takes longer than comparing them


class Opened(NamedTuple):
    result: ModelResult
    model: Model | None  # None if the result says why it could not be read


def open_model(source: Source, settings: Settings) -> Opened:
    models: list[Model] = []

    def keep(model: Model, path: str) -> ModelResult:
        models.append(model)
        dims = (d.dim_param for i in model.proto.graph.input for d in i.type.tensor_type.shape.dim)
        names = Pinnable(tuple(dict.fromkeys(filter(None, dims))), tuple(model.main.inputs))
        return ModelResult(path=path, pinnable=names)

    return Opened(examine(source, settings, ModelResult, keep), next(iter(models), None))


class Run(NamedTuple):
    """How the results are compared. Two models share one backend; one model takes two."""

    backends: tuple[Backend, ...] = (backend_named(),)
    source: InputSource = InputSource()
    tolerance: Tolerance = Tolerance()
    timeout: float | None = None
    gates: Gates = Gates()


def diff(a: Opened, b: Opened, settings: Settings, run: Run | None = None) -> DiffResult:
    """For one model in two ways, `a` and `b` are the same."""
    ways = (str(run.backends[0]), str(run.backends[-1])) if run and a is b else None
    result = DiffResult(models=(a.result, b.result), ways=ways)
    if a.model is None or b.model is None:
        return replace(result, compared=False)
    with custom.loaded(settings.custom_ops):
        if run is None:
            result = _with_changes(result, static.compare(a.model, b.model), settings)
        else:
            how = run.source, run.backends[0], run.timeout, b.model.origin.path
            with as_tensors(a.model, settings, *how) as (source, notes):
                paired = run_both(a.model, b.model, settings, run._replace(source=source))
                result = result if ways else _with_changes(result, paired.static, settings)
                result = _with_results(result, paired, settings)
            result = replace(result, gates=run.gates, notes=(*notes, *result.notes))
    if settings.excerpts:
        from onnxdoctor.commands.illustrate_diff import illustrated_diff

        return illustrated_diff(result, a.model, b.model, settings)
    return result


def run_both(a: Model, b: Model, settings: Settings, run: Run) -> PairedRun:
    from onnxdoctor.runtime.runner import Runner

    first, last = (run.backends[end].tuned(custom_ops=settings.custom_ops) for end in (0, -1))
    with Runner(a, first, run.timeout) as ours, Runner(b, last, run.timeout) as theirs:
        ours.preload()  # the workers start while the graphs are aligned and numpy is imported
        theirs.preload()
        from onnxdoctor.diff.running.paired import run_pair
        from onnxdoctor.runtime.inputs.choose import CannotGenerateError

        changes = static.compare(a, b)
        try:
            return run_pair(changes, (ours, theirs), run.source, run.tolerance, run.gates, settings)
        except CannotGenerateError as error:
            cause = "the input `{}` cannot be generated: {}".format(*error.args)
            raise DoctorError(f"{cause}; give it with --input") from None


def _with_changes(
    result: DiffResult, comparison: static.StaticDiff, settings: Settings
) -> DiffResult:
    ours, theirs = (
        _with_findings(model, [*_not_compared(comparison.weights.unreadable(side))], settings)
        for side, model in enumerate(result.models)
    )
    result = replace(result, models=(ours, theirs), changes=comparison.changes)
    models = comparison.alignment.models
    if {change.level for change in result.changes} <= {Level.NAMES, Level.METADATA}:
        return result
    if max(len(model.nodes) for model in models) > MAX_COSTED_NODES:
        note = f"past {MAX_COSTED_NODES:,} nodes costs are not compared; infer --cost gives each"
        return replace(result, notes=(note,))
    return replace(result, costs=_costs(*models, settings))


def _costs(a: Model, b: Model, settings: Settings) -> tuple[ModelCost, ModelCost]:
    """At the same example sizes, as far as the second model allows."""
    ours, theirs = subject_of(a, settings), subject_of(b, settings)
    first = cost_of(ours.analysis, ours.roles, in_detail=False)
    return first, cost_of(theirs.analysis, theirs.roles, first.example_sizes, in_detail=False)


def _with_results(result: DiffResult, paired: PairedRun, settings: Settings) -> DiffResult:
    from onnxdoctor.diff.running.explaining import Explanation
    from onnxdoctor.runtime.values import type_of

    found = Explanation(paired)
    divergence, passes = found.divergence()
    sensitivity = found.sensitivity()
    causes = [cause for cause in found.causes if is_selected(cause.rule, settings)]
    ours, theirs = (
        _with_findings(model, _failure(paired, side, settings), settings)
        for side, model in enumerate(result.models)
    )
    return replace(
        result,
        models=(ours, _with_findings(theirs, causes, settings)),
        sensitivity=sensitivity,
        inputs={name: type_of(value) for name, value in paired.worst.sample.feeds.items()},
        outputs=paired.outputs,
        coverage=paired.coverage,
        divergence=divergence,
        passes=passes,
        notes=(*result.notes, *paired.caveats(), *found.notes),
    )


def _failure(paired: PairedRun, side: int, settings: Settings) -> list[Finding]:
    failure = (paired.worst.expected, paired.worst.actual)[side].failure
    if failure is None or failure.ending is Ending.MISFIT:
        return []
    from onnxdoctor.runtime.watch.failures import explain

    failed = paired.execution(side)._replace(in_half=False)
    with failed.runner() as runner:
        return explain(failure, runner, failed.feeds, subject_of(failed.model, settings))


def _with_findings(result: ModelResult, findings: list[Finding], settings: Settings) -> ModelResult:
    if not findings:
        return result
    return replace(result, diagnostics=result.diagnostics + engine.diagnose(findings, settings))


def _not_compared(weights: list[Weight]) -> Iterator[Finding]:
    if weights:
        names = quoted(dict.fromkeys(weight.tensor.name for weight in weights[:2]))
        count = plural(len(weights), "weight")
        yield Finding(
            EXTERNAL_DATA,
            f"{count}, such as {names}, could not be compared: {weights[0].trouble}",
            "put the data files beside the model; `onnxdoctor check` names each fault",
        )
