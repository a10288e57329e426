"""`diff`: what changed between two models, and where their results part."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.commands.common import examine, subject_of
from onnxdoctor.commands.real_samples import as_tensors, runners_on
from onnxdoctor.core.catalogue import is_selected
from onnxdoctor.core.cost import ModelCost
from onnxdoctor.core.measures import Limit
from onnxdoctor.core.results import ModelResult, Pinnable
from onnxdoctor.core.settings import Gates, Settings
from onnxdoctor.diff import static
from onnxdoctor.diff.results import DiffResult, Divergence, Level, Sensitivity
from onnxdoctor.diff.weights import Weight
from onnxdoctor.inference import custom
from onnxdoctor.inference.cost.total import cost_of
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.data.external_data import EXTERNAL_DATA
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.reader import Source
from onnxdoctor.runtime.backend import Backend, backend_named
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.ort_files import read_runnable
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.options import InputSource, Tolerance
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import plural, quoted

if TYPE_CHECKING:  # without --run, numpy is not imported
    from onnxdoctor.commands.diff_answers import AnswerWatch
    from onnxdoctor.diff.running.paired import Onlooker, PairedRun
    from onnxdoctor.pipeline.feeding import Feeding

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

    return Opened(
        examine(source, settings, ModelResult, keep, read_runnable), next(iter(models), None)
    )


class Run(NamedTuple):
    """How the results are compared. Two models share one backend; one model takes two."""

    backends: tuple[Backend, ...] = (backend_named(),)
    source: InputSource = InputSource()
    tolerance: Tolerance = Tolerance()
    timeout: float | None = None
    gates: Gates = Gates()
    limits: tuple[Limit, ...] = ()  # the gates on the answers
    blames: bool = True  # whether the nodes that cause a difference are looked for
    progress: Callable[[str], None] = lambda _: None
    is_timed: bool = True

    def require_samples(self, feeding: Feeding | None) -> None:
        if self.limits and not feeding:
            raise DoctorError("--at-least and --at-most need texts, pictures or recordings")

    def has_gates(self, settings: Settings) -> bool:
        """Whether the user has said how near the tensors must be."""
        return bool(settings.gates) or self.gates != Gates() or self.tolerance != Tolerance()


def diff(
    a: Opened, b: Opened, settings: Settings, run: Run | None = None, *, with_answers: bool = True
) -> DiffResult:
    """For one model in two ways, `a` and `b` are the same."""
    ways = (str(run.backends[0]), str(run.backends[-1])) if run and a is b else None
    result = DiffResult(models=(a.result, b.result), ways=ways)
    if a.model is None or b.model is None:
        return replace(result, compared=False)
    with custom.loaded(settings.custom_ops):
        if run is None:
            result = _with_changes(result, static.compare(a.model, b.model), settings)
        else:
            result = _after_runs(result, a.model, b.model, settings, run, with_answers)
    if settings.excerpts:
        from onnxdoctor.commands.illustrate_diff import illustrated_diff

        return illustrated_diff(result, a.model, b.model, settings)
    return result


def _after_runs(
    result: DiffResult, a: Model, b: Model, settings: Settings, run: Run, with_answers: bool
) -> DiffResult:
    given = as_tensors(a, settings, run.source, run.backends[0], run.timeout, b.origin.path)
    with given as fed, ExitStack() as sessions:
        run.require_samples(fed.feeding)
        watch = None
        if fed.feeding and with_answers:
            watch = _answer_watch(fed.feeding, b, settings, run, sessions)
        run.progress("comparing the outputs")
        paired = run_both(
            a, b, settings, run._replace(source=fed.source), watch.sharing if watch else None
        )
        if watch:
            result = watch.add_to(result, run.limits, has_other_gates=run.has_gates(settings))
            watch.a.pipeline.own.side = None  # that session has ended
        result = result if result.ways else _with_changes(result, paired.static, settings)
        # The reply of a generating model is timed as a whole, with the pair that gives the answers.
        is_a_part = fed.feeding and fed.feeding.has_decoder and not with_answers
        if run.is_timed and not is_a_part:
            result = _with_speed(result, paired, settings, run, watch)
        result = _with_results(result, paired, settings, run, fed.feeding)
    result = replace(result, gates=run.gates, notes=(*fed.notes, *result.notes))
    if run.limits:
        from onnxdoctor.commands.diff_answers import under_limits

        return under_limits(result)
    return result


def _answer_watch(
    first: Feeding, b: Model, settings: Settings, run: Run, sessions: ExitStack
) -> AnswerWatch:
    from onnxdoctor.commands.diff_answers import AnswerWatch
    from onnxdoctor.pipeline.feeding import feeding_like, sides_on

    def runner_for(part: Subject) -> Runner:
        """A CPU computes float16 in float32, which would flatter the answers."""
        runner = runners_on(run.backends[-1], settings, run.timeout)(part)
        is_rounded = runner.backend.widens_float16 and not run.backends[1:]
        half = HalfModel(part.analysis) if is_rounded else None
        return runner.like(half.rounding()) if half else runner

    side_for = sessions.enter_context(sides_on(runner_for))
    return AnswerWatch(first, feeding_like(first, subject_of(b, settings), side_for), run.progress)


def run_both(
    a: Model, b: Model, settings: Settings, run: Run, onlooker: Onlooker | None = None
) -> PairedRun:
    first, last = (run.backends[end].tuned(custom_ops=settings.custom_ops) for end in (0, -1))
    with Runner(a, first, run.timeout) as ours, Runner(b, last, run.timeout) as theirs:
        ours.preload()  # the workers start while the graphs are aligned and numpy is imported
        theirs.preload()
        from onnxdoctor.diff.running.paired import run_pair
        from onnxdoctor.runtime.inputs.choose import CannotGenerateError

        changes = static.compare(a, b)
        try:
            return run_pair(
                changes, (ours, theirs), run.source, run.tolerance, run.gates, settings, onlooker
            )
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


def _with_results(
    result: DiffResult, paired: PairedRun, settings: Settings, run: Run, feeding: Feeding | None
) -> DiffResult:
    from onnxdoctor.diff.running.explaining import Explanation
    from onnxdoctor.runtime.values import type_of

    is_encoder = feeding and feeding.pipeline.encoder is feeding.pipeline.own
    onward = feeding.onward if feeding and is_encoder and run.source.samples else None
    found = Explanation(paired, onward, run.progress)
    divergence, passes = found.divergence() if run.blames else (Divergence(), ())
    sensitivity = found.sensitivity() if run.blames else Sensitivity()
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


def _with_speed(
    result: DiffResult, paired: PairedRun, settings: Settings, run: Run, watch: AnswerWatch | None
) -> DiffResult:
    from onnxdoctor.commands.diff_speed import Race, first_runs
    from onnxdoctor.runtime.execution.stopwatch import NotTimedError

    sides = watch.stages if watch and watch.stages else first_runs(paired, settings)
    if sides is None:
        return result
    first, last = (run.backends[end].tuned(custom_ops=settings.custom_ops) for end in (0, -1))
    try:
        race = Race(sides, (first, last), run.timeout, run.progress)
        findings = [*race.warning(settings), *(race.explain(settings) if run.blames else ())]
    except NotTimedError as error:
        return replace(result, notes=(*result.notes, f"the two were not timed: {error}"))
    ours, theirs = result.models
    theirs = theirs if result.ways else _with_findings(theirs, findings, settings)
    return replace(result, models=(ours, theirs), speed=race.speed)


def _failure(paired: PairedRun, side: int, settings: Settings) -> list[Finding]:
    failure = (paired.worst.expected, paired.worst.actual)[side].failure
    if failure is None or failure.ending is Ending.MISFIT:
        return []
    from onnxdoctor.examination.judgement.failures import explain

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
