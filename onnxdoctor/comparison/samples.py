"""The loop over samples that all comparisons share: it runs both sides and judges each output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import tee
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison.judge import Judge
from onnxdoctor.comparison.policy import Policy
from onnxdoctor.comparison.side import Sample, Side, Values
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.roles import Roles
from onnxdoctor.runtime.execution.runner import Outcome
from onnxdoctor.runtime.inputs.choose import Chooser
from onnxdoctor.runtime.inputs.samples import samples_of
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.summary import kinds_in
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import Ending, Failure
from onnxdoctor.support.log import log


class Trial(NamedTuple):
    """The outcomes of both sides on one sample."""

    sample: Sample
    expected: Outcome
    actual: Outcome
    outputs: dict[str, Comparison]  # empty unless both sides ran

    @property
    def failure(self) -> Failure | None:
        return self.expected.failure or self.actual.failure

    @property
    def error(self) -> float:
        return max((found.error for found in self.outputs.values()), default=0.0)


@dataclass
class Comparator:
    """Compares a candidate with a reference, on the outputs that have a policy."""

    reference: Side
    candidate: Side
    policies: Mapping[str, Policy]
    # Whether neither side is known to be right. It is then a difference if only the reference fails
    # on an optional sample.
    is_symmetric: bool = False
    # How bad the worst output was, for each sample that was judged. See `Judge.badness`.
    ranks: dict[str, tuple[bool, bool, float]] = field(default_factory=dict)
    generated: dict[str, Sample] = field(default_factory=dict)  # the optional samples judged
    first: Sample | None = None  # the first sample on which both sides ran
    failed: Trial | None = None  # the first trial in which a side failed without an excuse
    # The outputs that hold NaN or Inf even on ordinary samples, as masked scores do.
    _never_finite: set[str] = field(default_factory=set)
    _worst: Trial | None = None
    # The first trial of an optional sample that the reference refused.
    _refused: Trial | None = None

    def __post_init__(self) -> None:
        self.judges = {name: Judge(rules) for name, rules in self.policies.items()}

    def run(self, samples: Iterable[Sample]) -> Comparator:
        """Adds the samples, and stops at the first failure, after which no output can pass."""
        for sample in samples:
            self.add(sample)
            if self.failed:
                break
        return self

    def add(self, sample: Sample) -> Trial:
        log.info("comparing the two sides on %s", sample.name or "the inputs")
        expected = self.reference.run(sample)
        spoilt = (
            {name for name, value in expected.values.items() if kinds_in(value)}
            if sample.is_optional
            else set()
        )
        if not sample.is_extreme:
            self._never_finite |= spoilt
        elif spoilt - self._never_finite:
            expected = Outcome({}, failure=Failure(Ending.FAILED, "its result is not finite"))
            return Trial(sample, expected, Outcome({}), {})
        is_excused = sample.is_optional and expected.failure is not None
        is_needless = is_excused and not self.is_symmetric and self.worst is not None
        trial = Trial(
            sample, expected, Outcome({}) if is_needless else self.candidate.run(sample), {}
        )
        if is_excused and (trial.actual.failure or not self.is_symmetric):
            self._refused = self._refused or trial
        elif trial.failure:
            self.failed = self.failed or trial
        else:
            self.first = self.first or sample
            self._judge(trial)
        return trial

    def _judge(self, trial: Trial) -> None:
        sample, sides = trial.sample, (trial.actual.values, trial.expected.values)
        names = [name for name in self.judges if all(name in side for side in sides)]
        actual, expected = ({n: without_padding(side[n], sample) for n in names} for side in sides)
        # The same inputs were counted with the optimiser on, so only a worse result is added.
        if sample.is_unoptimised:
            names = [n for n in names if self.judges[n].is_news(actual[n], expected[n])]
        # Any output may ask for reruns. `tee` lets all the outputs share the same ones.
        for name, reruns in zip(names, tee(self._reruns(sample), len(names)), strict=True):
            moves = ((a[name], b[name]) for a, b in reruns if name in a and name in b)
            judge = self.judges[name]
            trial.outputs[name] = judge.add(sample.name, actual[name], expected[name], moves)
        if sample.is_optional:
            self.generated[sample.name] = sample
        badness = (self.judges[name].badness(sample.name) for name in names)
        rank = self.ranks[sample.name] = max(badness, default=(False, False, 0.0))
        worst = self._worst and self.ranks[self._worst.sample.name]
        # Among generated samples, the first that shows a difference is the simplest to explain.
        if not worst or (rank[:2] > worst[:2] if sample.is_optional else rank > worst):
            self._worst = trial

    def _reruns(self, sample: Sample) -> Iterator[tuple[Values, Values]]:
        """Yields the reference's reruns, or the candidate's if the reference has none."""
        has_any = False
        for rerun in self.reference.reruns(sample):
            has_any = True
            yield rerun
        if not has_any:
            yield from self.candidate.reruns(sample)

    @property
    def worst(self) -> Trial | None:
        """The trial that a report should explain, or None if no sample has been added."""
        return self.failed or self._worst or self._refused

    @property
    def is_settled(self) -> bool:
        """Whether no further sample can change the verdict on any output."""
        has_failed = [judge.has_failed for judge in self.judges.values()]
        return bool(self.failed) or (bool(has_failed) and all(has_failed))

    def outputs(self, *, with_margin: bool = False) -> dict[str, Comparison]:
        """Returns the verdict on each output.

        If a side failed, no output has evidence. But if it failed on an optional sample after both
        sides ran on another, every output differs.
        """
        if self.failed is None:
            return {n: judge.verdict(with_margin=with_margin) for n, judge in self.judges.items()}
        if not (self.ranks and self.failed.sample.is_optional):
            return dict.fromkeys(self.judges, Comparison(doubt=""))
        side = "first" if self.failed.expected.failure else "second"
        detail = f"the {side} side does not run on `{self.failed.sample.name}`"
        return dict.fromkeys(self.judges, Comparison("run", detail))


def without_padding(value: Value, sample: Sample) -> Value:
    """Returns the value with zeros at the positions that left padding has made meaningless."""
    if not sample.padded or not isinstance(value, np.ndarray) or value.dtype == object:
        return value
    value, counts = value.copy(), dict(sample.padded)
    for axis, length in enumerate(value.shape):
        if axis and length in counts:
            np.moveaxis(value, axis, 0)[: counts[length]] = 0
    return value


def given_samples(analysis: Analysis, roles: Roles, source: InputSource) -> Iterator[Sample]:
    """Yields each sample of --samples, reading it only when needed. Raises CannotGenerateError."""
    for name, entry in samples_of(source):
        yield Sample(name, Chooser(analysis, entry, roles).first().values)
