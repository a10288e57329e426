"""Runs every sample, to find the one that is worth a full examination."""

from collections.abc import Iterator
from contextlib import ExitStack
from math import inf

from onnxdoctor.comparison.judge import compare
from onnxdoctor.examination.result import Screening
from onnxdoctor.lint.subject import Subject
from onnxdoctor.runtime.inputs.choose import Chooser
from onnxdoctor.runtime.inputs.samples import samples_of
from onnxdoctor.runtime.messages import Ending
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.precision.halves import HalfModel
from onnxdoctor.runtime.runner import Runner
from onnxdoctor.runtime.watch.origins import kinds_in


def screen(
    runner: Runner, subject: Subject, source: InputSource, half: HalfModel | None
) -> tuple[Screening, InputSource]:
    """The worst is one that fails, then one with NaN or Inf, then the most harmed by float16."""
    rows = [*_scored(runner, subject, source, half)]
    _, name, worst = max(rows, key=lambda row: row[0])
    failed, non_finite, errors = zip(*(row[0] for row in rows), strict=True)
    rounding = (sum(errors) / len(errors), max(errors)) if half else None
    return Screening(len(rows), name, sum(failed), sum(non_finite), rounding), worst


def _scored(
    runner: Runner, subject: Subject, source: InputSource, half: HalfModel | None
) -> Iterator[tuple[tuple[bool, bool, float], str, InputSource]]:
    with ExitStack() as stack:
        rounding = half and stack.enter_context(runner.like(half.rounding()))
        for name, sample in samples_of(source):
            runner.restart_clock()  # the time limit is for each sample
            feeds = Chooser(subject.analysis, sample, subject.roles).first().values
            outcome, error = runner.run(feeds), 0.0
            if rounding and not outcome.failure:
                rounding.deadline = runner.deadline
                again = rounding.run(feeds).values
                pairs = (compare(again[n], value) for n, value in outcome.values.items())
                error = max((c.error for c in pairs), default=0.0) if again else inf
            is_spoilt = any(map(kinds_in, outcome.values.values()))
            yield (outcome.failure is not None, is_spoilt, error), name, sample
            if outcome.failure and outcome.failure.ending is Ending.REFUSED:
                break
    runner.restart_clock()
