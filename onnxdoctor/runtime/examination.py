"""One model's run, and all that is asked of it."""

from __future__ import annotations

from dataclasses import dataclass, field

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime import trials
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.options import InputSource, Watch
from onnxdoctor.runtime.result import Profile, Trace
from onnxdoctor.runtime.rules.runtime.not_watched import NOT_WATCHED
from onnxdoctor.runtime.runner import Ending, Failure, Outcome, Runner
from onnxdoctor.runtime.stepping import StepError
from onnxdoctor.runtime.watch import declared, failures, float16, non_finite
from onnxdoctor.runtime.watch.trace import trace


@dataclass
class Examination:
    inputs: Inputs
    outcome: Outcome
    findings: list[Finding] = field(default_factory=list)
    comparisons: dict[str, Comparison] | None = None
    trace: Trace | None = None
    profile: Profile | None = None

    def gave_up(self, what: str, why: str) -> None:
        cure = "raise --timeout, if it was that; the run itself ended well"
        self.findings.append(Finding(NOT_WATCHED, f"{what} stopped early: {why}", cure))


def examine(runner: Runner, subject: Subject, source: InputSource, watch: Watch) -> Examination:
    """Raises CannotGenerateError."""
    chooser = Chooser(subject.analysis, source)
    trial = trials.run(runner, subject, chooser)
    if trial.outcome.failure is None and watch.expect is None:
        trial = trials.with_non_finite(runner, chooser, trial)
    found = Examination(*trial)
    failure = found.outcome.failure
    if failure is None:
        _check_outputs(found, runner, subject, watch)
    if watch.trace is not None and (failure is None or failure.ending is not Ending.TIMEOUT):
        found.trace = trace(runner, found.inputs.values, watch.trace)
        if found.trace.stopped and failure is None:
            found.gave_up("the trace", found.trace.stopped)
    if watch.profile is not None and failure is None:
        timed = runner.profile(found.inputs.values, *watch.profile)
        if isinstance(timed, Failure):
            found.gave_up("the profile", timed.message)
        else:
            nodes = sorted(timed[1], key=lambda node: -node.seconds)
            found.profile = Profile(watch.profile[0], tuple(sorted(timed[0])), tuple(nodes))
    return found


def _check_outputs(found: Examination, runner: Runner, subject: Subject, watch: Watch) -> None:
    feeds, outputs = found.inputs.values, found.outcome.values
    if watch.expect is not None:
        from onnxdoctor.runtime.watch import expected

        compared, findings = expected.check(
            subject.analysis, outputs, watch.expect, watch.tolerance
        )
        found.comparisons = compared
        unforeseen = {
            n: v for n, v in outputs.items() if n not in compared or not compared[n].is_bounded
        }
        found.findings += findings + non_finite.find(runner, feeds, unforeseen)
    found.findings += failures.tolerated(runner, subject)
    found.findings += declared.find(subject.analysis, found.inputs, outputs)
    try:
        blamed = {finding.at for finding in found.findings}
        hidden = float16.find(runner, subject.analysis, feeds, outputs)
        found.findings += [finding for finding in hidden if finding.at not in blamed]
    except StepError as error:
        found.gave_up("the search for float16 overflow", f"{error.step.node.label}: {error}")
