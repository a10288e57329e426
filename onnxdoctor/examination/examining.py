"""One model's run, and all that is asked of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from onnxdoctor.comparison.side import ModelSide
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.diagnostics import Location, Related, Severity
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.settings import Settings
from onnxdoctor.examination import attempts
from onnxdoctor.examination.judgement import collapse, declared, failures, non_finite
from onnxdoctor.examination.judgement.float16 import CannotRoundError, HalfTrial, unclamped_factors
from onnxdoctor.examination.probes.context import ProbeContext
from onnxdoctor.examination.probes.engine import run_probes
from onnxdoctor.examination.result import ProbeResult, Profile, Screening, SetResult, Trace
from onnxdoctor.examination.rules.probes.sizes import SIZES
from onnxdoctor.examination.rules.runtime.float16_loss import FLOAT16_LOSS
from onnxdoctor.examination.rules.runtime.float16_overflow import FLOAT16_OVERFLOW
from onnxdoctor.examination.rules.runtime.float16_underflow import FLOAT16_UNDERFLOW
from onnxdoctor.examination.rules.runtime.generated_inputs import GENERATED_INPUTS
from onnxdoctor.examination.rules.runtime.inconsistent_sizes import INCONSISTENT_SIZES
from onnxdoctor.examination.rules.runtime.not_watched import NOT_WATCHED
from onnxdoctor.examination.rules.runtime.run_failed import RUN_FAILED
from onnxdoctor.examination.screening import screen
from onnxdoctor.examination.trace import trace
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.suspect.baked_in_size import BAKED_IN_SIZE
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding, as_one
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.execution.runner import Ending, Outcome, Runner
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.inputs.samples import sifted
from onnxdoctor.runtime.options import InputSource, Watch
from onnxdoctor.runtime.stepping.stepper import StepError
from onnxdoctor.runtime.values import Value, tensors_in


@dataclass
class Examination:
    inputs: Inputs
    outcome: Outcome
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    witness: dict[str, Value] | None = None  # the inputs on which a probe failed
    samples: Screening | None = None
    data_sets: tuple[SetResult, ...] | None = None
    keep_float32: list[Location] = field(default_factory=list)
    comparisons: dict[str, Comparison] | None = None
    trace: Trace | None = None
    profile: Profile | None = None

    def gave_up(self, what: str, why: str) -> None:
        cure = "raise --timeout, if it was that; the run itself ended well"
        self.findings.append(
            Finding(NOT_WATCHED, f"{what} stopped early: {why}", cure, unchecked=what)
        )


def examine(
    runner: Runner,
    subject: Subject,
    source: InputSource,
    watch: Watch,
    is_wanted: Callable[[Rule], bool],
) -> Examination:
    """Raises CannotGenerateError."""
    half, samples = HalfModel(subject.analysis, converted=watch.in_float16), None
    source, notes = sifted(source, subject.model.main.inputs)
    if source.samples:
        samples, source = screen(runner, subject, source, half or None)
    chooser = Chooser(subject.analysis, source, subject.roles)
    trial = attempts.run(runner, subject, chooser)
    if trial.outcome.failure is None and watch.expect is None:
        trial = attempts.with_non_finite(runner, subject, chooser, trial)
    found = Examination(*trial, notes=[*notes, *chooser.notes], samples=samples)
    failure, suspicions = found.outcome.failure, engine.suspicions(subject)
    found.findings += _inconsistent(subject, found.inputs)
    plain = found.outcome.values
    if failure is None:
        blames = any(map(is_wanted, (FLOAT16_OVERFLOW, FLOAT16_UNDERFLOW, FLOAT16_LOSS)))
        rounding = _in_true_half(found, runner, chooser, half, blames) if half else []
        _check_outputs(found, runner, subject, watch)
        blamed = {finding.at for finding in found.findings}
        found.findings += [finding for finding in rounding if finding.at not in blamed]
    if watch.trace is not None and (failure is None or failure.ending is not Ending.TIMEOUT):
        found.trace = trace(runner, found.inputs.values, watch.trace)
        if found.trace.stopped and failure is None:
            found.gave_up("the trace", found.trace.stopped)
    if watch.profile is not None and failure is None:
        _profile(found, runner, subject, watch.profile, is_wanted)
    probed: list[Finding] = []
    if watch.probes and failure is None:
        with ModelSide(runner, subject.analysis) as side:
            context = ProbeContext(subject, side, chooser, found.inputs, plain, suspicions)
            found.probes, probed = run_probes(context, is_wanted)
        found.witness = next((finding.detail for finding in probed if finding.detail), None)
    found.findings = _once_each(
        [s for s in suspicions if is_wanted(s.rule)], probed, found.findings, subject.settings
    )
    return found


def _profile(
    found: Examination,
    runner: Runner,
    subject: Subject,
    counts: tuple[int, int],
    is_wanted: Callable[[Rule], bool],
) -> None:
    from onnxdoctor.comparison.timing import alone
    from onnxdoctor.examination.speed import causes, profile_of
    from onnxdoctor.runtime.execution.profiling import kernels_of
    from onnxdoctor.runtime.execution.stopwatch import NotTimedError

    runner.close()  # one copy of the weights at a time
    run = Execution(subject.model, runner.backend, found.inputs.values, runner.time_left)
    try:
        timed = alone(run, *counts, runner.memory_limit)
        run = run._replace(timeout=runner.time_left)
        kernels = kernels_of(run, timed.seconds, memory_limit=runner.memory_limit)
    except NotTimedError as error:
        found.gave_up("the profile", str(error))
        return
    if not kernels:
        found.notes.append("this backend has no profiler, so only whole runs were timed")
    found.profile = profile_of(counts[0], timed.laps, kernels)
    found.findings += causes(subject, kernels, runner.backend, is_wanted)


def _in_true_half(
    found: Examination, runner: Runner, chooser: Chooser, half: HalfModel, blames: bool
) -> list[Finding]:
    """Also puts the rounded outputs in the place of those that the backend gave."""
    try:
        with HalfTrial(runner, chooser.analysis, half, found.inputs.values) as trial:
            if half.is_converted or runner.backend.widens_float16:
                found.outcome = found.outcome._replace(values=trial.outputs)
                found.notes.append("every value is rounded to float16 between nodes, as on a GPU")
            if blames and not chooser.has_given:
                trial.widen(chooser)
            findings = trial.findings() if blames else []
    except (CannotRoundError, StepError) as error:
        found.gave_up("the run in true float16", str(error))
        return []
    found.keep_float32 = [node.location() for node in trial.kept]
    if found.inputs.generated:
        which = f", with {trial.sample.name}" if trial.sample.name else ""
        note = Related(f"the inputs were generated{which}; --inputs or --samples gives real ones")
        findings = [finding.with_notes(note) for finding in findings]
    # Whoever asks whether the model survives float16 gets "no" as an error.
    if not half.is_converted:
        return findings
    unclamped = as_one([*unclamped_factors(chooser.analysis)]) if blames else ()
    return [*(replace(finding, severity=Severity.ERROR) for finding in findings), *unclamped]


def _inconsistent(subject: Subject, inputs: Inputs) -> Iterator[Finding]:
    for name, pair in {a.symbol.name: (a, b) for a, b in inputs.sizes.clashes}.items():
        sizes = [next(tensors_in(inputs.values[a.input])).shape[a.position] for a in pair]
        message = (
            f"`{name}` is {sizes[0]} in `{pair[0].input}`, but {sizes[1]} in `{pair[1].input}`"
        )
        cure = "give the axes different names, or inputs in which they are equal"
        yield Finding(INCONSISTENT_SIZES, message, cure, subject.model.main, pair[1].input)


def _once_each(
    suspicions: list[Finding], probed: list[Finding], seen: list[Finding], settings: Settings
) -> list[Finding]:
    """What several findings say of one place is one finding, with the rest as its evidence."""
    failed = {(f.at, f.value) for f in seen if f.rule is RUN_FAILED}
    by_place = {(f.at, f.value): f for f in suspicions if (f.at, f.value) not in failed}
    for finding in probed:
        if known := by_place.get(place := (finding.at, finding.value)):
            by_place[place] = _confirmed(known, finding, settings) if finding.detail else known
        else:
            by_place[place] = finding
    # That other generated inputs failed adds nothing to a finding that says why.
    is_explained = any(f.rule in (BAKED_IN_SIZE, SIZES) for f in by_place.values())
    excuses = (f for f in seen if f.rule is GENERATED_INPUTS and not f.unchecked)
    idle = [f for f in excuses if (is_explained and not f.value) or (f.at, f.value) in by_place]
    return [*(f for f in seen if f not in idle), *by_place.values()]


def _confirmed(known: Finding, probed: Finding, settings: Settings) -> Finding:
    """A suspicion becomes an error once a probe has shown wrong numbers."""
    note = Related(f"the probe `{probed.rule.name}` shows it: {probed.message}")
    is_proven = engine.severity_of(probed, settings) is Severity.ERROR
    return replace(known.with_notes(note), severity=Severity.ERROR if is_proven else known.severity)


def _check_outputs(found: Examination, runner: Runner, subject: Subject, watch: Watch) -> None:
    feeds, outputs = found.inputs.values, found.outcome.values
    if watch.expect is not None:
        from onnxdoctor.examination.judgement import expected

        compared, findings = expected.check(
            runner, subject, feeds, outputs, watch.expect, watch, found.notes
        )
        found.comparisons = compared
        unforeseen = {
            n: v for n, v in outputs.items() if n not in compared or not compared[n].is_bounded
        }
        found.findings += findings + non_finite.find(runner, feeds, unforeseen)
    found.findings += failures.tolerated(runner, subject)
    found.findings += declared.find(subject, found.inputs, outputs)
    found.findings += collapse.find(subject.analysis, feeds, outputs)
