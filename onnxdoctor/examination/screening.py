"""Runs every sample, to find the one that is worth a full examination."""

from contextlib import ExitStack
from math import inf

from onnxdoctor.comparison.samples import Comparator, Trial, given_samples
from onnxdoctor.comparison.side import ModelSide
from onnxdoctor.examination.judgement.float16 import half_policies
from onnxdoctor.examination.outcomes import Float16Error, Screening
from onnxdoctor.lint.subject import Subject
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.inputs.samples import samples_of
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.summary import kinds_in
from onnxdoctor.runtime.worker.messages import Ending


def screen(
    runner: Runner, subject: Subject, source: InputSource, half: HalfModel | None
) -> tuple[Screening, InputSource]:
    """Finds the worst sample: one that fails, gives NaN or Inf, or loses most in float16."""
    scores: dict[str, tuple[bool, bool, float]] = {}
    with ExitStack() as stack:
        plain = rounded = stack.enter_context(ModelSide(runner, subject.analysis))
        if half:
            rounded = ModelSide(stack.enter_context(runner.like(half.rounding())))
        comparator = Comparator(plain, rounded, half_policies(subject.analysis) if half else {})
        for sample in given_samples(subject.analysis, subject.roles, source):
            for side in (plain, rounded):
                side.runner.restart_clock()  # the time limit is for each sample
            scores[sample.name] = _score(trial := comparator.add(sample))
            if trial.expected.failure and trial.expected.failure.ending is Ending.REFUSED:
                break
    runner.restart_clock()
    worst = max(scores, key=scores.__getitem__)
    failed, non_finite, errors = zip(*scores.values(), strict=True)
    rounding = Float16Error(sum(errors) / len(errors), max(errors)) if half else None
    found = Screening(len(scores), worst, sum(failed), sum(non_finite), rounding)
    return found, dict(samples_of(source._replace(progress=iter)))[worst]


def _score(trial: Trial) -> tuple[bool, bool, float]:
    has_failed = trial.expected.failure is not None
    error = inf if trial.actual.failure and not has_failed else trial.error
    return has_failed, any(map(kinds_in, trial.expected.values.values())), error
