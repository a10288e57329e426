"""Compares two models by their answers to the same real samples."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from math import exp

from onnxdoctor.comparison.estimates import estimate
from onnxdoctor.core.measures import MEASURES, Estimate, Limit, TaskMeasures
from onnxdoctor.pipeline.answering import answer_of, task_of
from onnxdoctor.pipeline.errors import UnknownTaskError
from onnxdoctor.pipeline.feeding import Feeding
from onnxdoctor.pipeline.measures.tally import Asked, Tally
from onnxdoctor.pipeline.samples import RealSample

MAX_EXPONENT = 700  # float64 ends at 709


class Measuring:
    """Making one raises UnknownTaskError. Adding a sample raises that too, and NoAnswerError."""

    def __init__(self, a: Feeding, b: Feeding, wanted: Collection[str] = ()) -> None:
        """`wanted` are the measures that are needed. With none, all are."""
        self._sides = ours, theirs = (a, task_of(a.pipeline)), (b, task_of(b.pipeline))
        self._task, self._tally, self.samples = ours[1], Tally(wanted), set[str]()
        if theirs[1].compare is not self._task.compare:
            raise UnknownTaskError(
                f"the first is for {ours[1].name}, and the second for {theirs[1].name}"
            )

    def add(self, sample: RealSample) -> None:
        a, b = (
            Asked(
                side.pipeline,
                partial(side.prepared, sample),
                partial(answer_of, side, task, sample),
            )
            for side, task in self._sides
        )
        self._task.compare(a, b, self._tally)
        self.samples.add(sample.name)

    def result(self, limits: tuple[Limit, ...] = ()) -> TaskMeasures:
        """Raises DoctorError for a gate on what was not measured."""
        self._task.conclude(tally := self._tally)
        found = {
            key: _bounded(key, estimate(parts, is_share=MEASURES[key].is_share))
            for key, parts in tally.parts.items()
        }
        perplexity = None
        if losses := tally.losses:
            found["perplexity_ratio"] = _perplexity([(b - a, count) for a, b, count in losses])
            ours, theirs = (
                _perplexity([(loss[end], loss[2]) for loss in losses]) for end in (0, 1)
            )
            perplexity = ours, theirs
        ordered = {key: found[key] for key in MEASURES if key in found}
        measures = TaskMeasures(
            self._task.name,
            len(self.samples),
            ordered,
            perplexity,
            tuple(tally.changed),
            limits,
            tally.is_chaotic,
        )
        measures.require_limits()
        return measures


def _bounded(key: str, found: Estimate) -> Estimate:
    """No measure but the cosine can be below 0, and that cannot be above 1."""
    if found.interval is None:
        return found
    low, high = found.interval
    return found._replace(interval=(low, min(high, 1)) if key == "cosine" else (max(low, 0), high))


def _perplexity(losses: Sequence[tuple[float, float]]) -> Estimate:
    mean, interval = estimate(losses, is_share=False)
    value, *ends = (exp(min(loss, MAX_EXPONENT)) for loss in (mean, *(interval or ())))
    return Estimate(value, (ends[0], ends[1]) if ends else None)
