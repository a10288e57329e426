"""Inputs, the outputs that are right for them, and the gates that a model is held to."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf, sqrt
from pathlib import Path

import numpy as np

from onnxdoctor.comparison.judge import compare, in_one_width
from onnxdoctor.comparison.policy import precisions
from onnxdoctor.comparison.scores import LOST, agreement, harm
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.settings import Gates
from onnxdoctor.diff.accuracy.assessment import scored_outputs
from onnxdoctor.diff.accuracy.tally import OutputTally, gates_of
from onnxdoctor.diff.running.measuring import as_type
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import is_float
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import declared_types
from onnxdoctor.repair.results import Standard
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.verdicts import Accuracy, Verdict
from onnxdoctor.repair.workspace import Feeds, Run, Workspace
from onnxdoctor.runtime.messages import Ending
from onnxdoctor.runtime.values import Value, type_of
from onnxdoctor.runtime.watch.origins import NAN, kinds_in
from onnxdoctor.support.wording import percent, series

AIM = 0.8  # of the error that a gate allows: the rest is left for other inputs
HARMED = 2  # samples on which the harm of a choice is measured


class Reference:
    """`truth` is a model, or the outputs for the only sample."""

    def __init__(
        self,
        workspace: Workspace,
        subject: Subject,
        samples: Samples,
        truth: Model | Feeds,
        against: str,
        gates: Gates,
    ) -> None:
        self._workspace, self.samples, self.truth, self._against = (
            workspace,
            samples,
            truth,
            against,
        )
        outputs = subject.model.main.outputs if isinstance(truth, Model) else [*truth]
        self._gates = {name: gates_of(name, gates, workspace.settings.gates) for name in outputs}
        self._axes = scored_outputs(subject.analysis, gates, workspace.settings)
        self._computed_in = precisions(subject.analysis)
        self.measured: dict[Model, Accuracy] = {}
        self._kept: dict[int, Path] = {}
        ruled = [
            n
            for n, g in self._gates.items()
            if g._replace(min_top1=None) != Gates() or (g.min_top1 and n in self._axes)
        ]
        caches = {cache.present for cache in subject.roles.caches}
        self.judged = [name for name in ruled or outputs if name not in caches] or ruled or outputs

    @property
    def standard(self) -> Standard:
        words = dict.fromkeys(word for gates in self._gates.values() for word in _in_words(gates))
        counts = len(self.samples.searched), len(self.samples.held_out)
        return Standard(self._against, series(words) or "the usual tolerance", *counts)

    def set_gates(self, gates: Gates) -> None:
        self._gates, self.measured = dict.fromkeys(self._gates, gates), {}

    def accuracy(self, model: Model) -> Accuracy:
        if model not in self.measured:
            with self._workspace.as_deployed(model) as run:
                parts = (self.samples.searched, self.samples.held_out)
                self.measured[model] = Accuracy(*(self.verdict(run, numbers) for numbers in parts))
        return self.measured[model]

    def verdict(self, run: Run, numbers: Sequence[int], *, with_margin: bool = False) -> Verdict:
        """On those samples. With a margin, only on the outputs that a search looks at."""
        tallies: dict[str, OutputTally] = defaultdict(OutputTally)
        for number, feeds, expected in self._cases(numbers):
            outcome = run(feeds)
            if outcome.failure:
                return Verdict({}, outcome.failure.message)
            for name in self.judged if with_margin else self._gates:
                if name in expected:
                    found = self._compared(name, outcome.values[name], expected[name])
                    tallies[name].samples[self.samples.names[number]] = found
        outputs = {}
        for name, tally in tallies.items():
            gates = (
                _stricter(self._gates[name], tally.total()) if with_margin else self._gates[name]
            )
            outputs[name] = tally.total() if gates == Gates() else tally.ruled(gates)
        return Verdict(outputs)

    def harm(self, run: Run) -> float:
        total = 0.0
        for _, feeds, expected in self._cases(self.samples.searched[:HARMED]):
            actual = run(feeds).values
            for name in expected.keys() & self.judged:
                axis = self._axes.get(name) if self._gates[name].min_top1 else None
                total += harm(*_alike(actual[name], expected[name]), axis) if actual else LOST
        return total

    def expected(self, number: int) -> Feeds:
        return next(self._cases([number]))[2]

    def _compared(self, name: str, actual: Value, expected: Value) -> Comparison:
        actual, expected = _alike(actual, expected)
        found = compare(actual, expected, None, self._computed_in.get(name, ()))
        if (
            name in self._axes
            and isinstance(actual, np.ndarray)
            and isinstance(expected, np.ndarray)
        ):
            return replace(found, agreement=agreement(actual, expected, self._axes[name]))
        return found

    def _cases(self, numbers: Sequence[int]) -> Iterator[tuple[int, Feeds, Feeds]]:
        """The right outputs of a few samples are kept on disk, and the others computed anew."""
        truth = self.truth
        if not isinstance(truth, Model):
            yield from ((number, self.samples.feeds(number), truth) for number in numbers)
            return
        if missing := [n for n in self.samples.kept if n not in self._kept]:
            with self._workspace.session(truth, optimised=False, doubting=[Ending.REFUSED]) as run:
                for number in missing:
                    self._kept[number] = self._workspace.folder / f"{id(self)}-{number}"
                    self._kept[number].write_bytes(pickle.dumps(self._right(truth, run, number)))
        with self._workspace.session(truth, optimised=False, doubting=[Ending.REFUSED]) as run:
            for number in numbers:
                file = self._kept.get(number)
                expected = (
                    pickle.loads(file.read_bytes()) if file else self._right(truth, run, number)
                )
                yield number, self.samples.feeds(number), expected

    def _right(self, truth: Model, run: Run, number: int) -> Feeds:
        outcome = run(fitted(self.samples.feeds(number), truth))
        if outcome.failure:
            on = f"the sample `{name}`" if (name := self.samples.names[number]) else "the inputs"
            raise NoTruthError(f"{self._against} does not run on {on}: {outcome.failure.message}")
        return {name: value for name, value in outcome.values.items() if not _is_void(value)}


class NoTruthError(Exception):
    """What a model should give cannot be had. The text says why."""


def fitted(feeds: Feeds, model: Model) -> dict[str, Value]:
    """A reference may take its floats in another width."""
    kinds = {
        n: getattr(kind, "dtype", None) for n, kind in declared_types(model.main, "input").items()
    }
    return {
        name: as_type(value, kinds[name]) if kinds[name] in dtypes.FLOATS else value
        for name, value in feeds.items()
        if name in kinds
    }


def _is_void(value: Value) -> bool:
    return (
        isinstance(value, np.ndarray)
        and is_float(value)
        and bool(value.size and np.isnan(value).all())
    )


def _alike(actual: Value, expected: Value) -> tuple[Value, Value]:
    """A NaN is no right answer to hold another model to."""
    actual, expected, _ = in_one_width(actual, expected)
    if (
        NAN in kinds_in(expected)
        and isinstance(actual, np.ndarray)
        and type_of(actual) == type_of(expected)
    ):
        return np.where(np.isnan(wanted := np.asarray(expected)), wanted, actual), expected
    return actual, expected


def _stricter(gates: Gates, found: Comparison) -> Gates:
    """For top-1 agreement, by one standard error of a share of so many positions."""
    cosine, top1, error = gates
    positions = found.agreement.positions if found.agreement else inf
    return Gates(
        cosine and 1 - AIM**2 * (1 - cosine),
        top1 and min(top1 + sqrt(top1 * (1 - top1) / positions), 1),
        error and AIM * error,
    )


def _in_words(gates: Gates) -> Iterator[str]:
    if gates.min_top1 is not None:
        yield f"top-1 agreement of {percent(gates.min_top1)} or more"
    if gates.min_cosine is not None:
        yield f"a cosine of {gates.min_cosine:g} or more"
    if gates.max_error is not None:
        yield f"an error of {percent(gates.max_error)} at most"
