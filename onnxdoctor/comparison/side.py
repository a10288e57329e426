"""The two sides of a comparison. A side turns a sample of inputs into outputs."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np

from onnxdoctor.comparison.jitter import jittered
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.model.graph import Model
from onnxdoctor.runtime.backend import DEFAULT, backend_named
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.execution.runner import Outcome, Runner
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.runtime.worker.messages import Ending, Failure
from onnxdoctor.support.log import log

Values = Mapping[str, Value]

LEAST_PATIENCE = 5.0  # the least seconds that a model with a Loop gets on unusual values


class Sample(NamedTuple):
    name: str
    feeds: Values
    is_optional: bool = False  # whether it only adds evidence, so the reference may refuse it
    is_extreme: bool = False  # whether it counts only if the reference's results are finite
    is_unoptimised: bool = False  # whether the models are run without the optimiser
    # For a sample that is padded on the left: the length of each padded axis, with its number of
    # padded positions. The results at those positions mean nothing.
    padded: tuple[tuple[int, int], ...] = ()


class MisfitError(Exception):
    """A model cannot take the other side's inputs. The message says why."""


class Side(Protocol):
    def run(self, sample: Sample) -> Outcome: ...

    def reruns(self, sample: Sample) -> Iterator[tuple[Values, Values]]:
        """Yields pairs of results that differ only by rounding, for as long as they are read."""
        return iter(())


@dataclass
class StoredSide(Side):
    """A side whose outputs are already known, for one sample."""

    outputs: Values
    source: Side | None = None  # the side that computed the outputs, if it can be used for reruns
    # Cuts a rerun's output down to the part that `outputs` holds.
    part_of: Callable[[str, Value], Value] = lambda _, value: value

    def run(self, sample: Sample) -> Outcome:
        return Outcome(dict(self.outputs))

    def reruns(self, sample: Sample) -> Iterator[tuple[Values, Values]]:
        for pair in self.source.reruns(sample) if self.source else ():
            a, b = ({n: self.part_of(n, run[n]) for n in self.outputs if n in run} for run in pair)
            yield a, b


class ModelSide(Side):
    """A model on a backend. Use it in a `with` block, which closes its extra sessions."""

    def __init__(
        self,
        runner: Runner,
        analysis: Analysis | None = None,
        *,
        feeds: Callable[[Values], Values] = dict,
        names: Mapping[str, str] | None = None,
        doubting: Container[Ending] = (),
        restarts: bool = False,
    ) -> None:
        """`analysis` describes the runner's model, or the original that it was derived from.

        `feeds` translates a sample's inputs for this model, and `names` maps each compared output
        to this model's name for it. If a run fails with an ending in `doubting`, onnx's reference
        evaluator takes over. With `restarts`, each run opens a new session, so that seeded random
        nodes repeat their numbers.
        """
        self.runner, self.feeds, self._names = runner, feeds, names
        self._analysis, self._doubting, self._restarts = analysis, doubting, restarts
        self.model, self.backend = (analysis or runner).model, runner.backend
        self._beside: list[Runner] = []
        self._last: tuple[Values, Outcome] | None = None
        self._last_own: tuple[Values, Outcome] | None = None  # like `_last`, in the model's names
        self._half: HalfModel | None = None
        self.in_half = False  # whether float16 values are rounded after each node
        self._slowest = 0.0
        self.caveat: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for runner in self._beside:
            runner.close()

    @cached_property
    def analysis(self) -> Analysis:
        return self._analysis or analyse(self.model)

    def as_deployed(self) -> Self:
        """Makes later runs round float16 after each node, if the backend computes it in float32."""
        self._half = HalfModel(self.analysis) if self.backend.widens_float16 else None
        return self

    @property
    def patience(self) -> float:
        """The time limit in seconds for a run on unusual values, on which a Loop may never end."""
        has_loop = any(node.op_type == "Loop" for node in self.model.operators)
        limit = self.runner.timeout
        return min(LEAST_PATIENCE + 100 * self._slowest, limit) if has_loop else limit

    def run(self, sample: Sample) -> Outcome:
        if sample.is_unoptimised:
            with self.beside(self.runner.model) as plain:
                outcome = plain.run(self.feeds(sample.feeds))
            return outcome._replace(values=self._renamed(outcome.values))
        if self._last is None or self._last[0] is not sample.feeds:
            limit = self.runner.timeout
            if sample.is_extreme:
                self.runner.timeout = self.patience
            try:
                outcome = self._run(own := self.feeds(sample.feeds))
                self._last_own = own, outcome
            except MisfitError as error:
                outcome = Outcome({}, failure=Failure(Ending.MISFIT, str(error)))
            self.runner.timeout = limit
            self._slowest = max(self._slowest, outcome.seconds)
            self._last = sample.feeds, outcome._replace(values=self._renamed(outcome.values))
        return self._last[1]

    def run_own(self, feeds: Values) -> Outcome:
        """Runs on feeds under the model's own names, and returns outputs under its own names.

        If the last sample had the same feeds, its outcome is reused.
        """
        last, outcome = self._last_own or ({}, None)
        is_same = last.keys() == feeds.keys() and all(
            np.array_equal(a, b)
            for name in feeds
            for a, b in zip(tensors_in(last[name]), tensors_in(feeds[name]), strict=False)
        )
        return outcome if outcome and is_same else self._run(feeds)

    def fed_by(self, feeds: Callable[[Values], Values]) -> Self:
        """Sets the function that translates a sample's inputs for this model in later runs."""
        self.feeds, self._last, self._last_own = feeds, None, None
        return self

    def own_name(self, output: str) -> str | None:
        return output if self._names is None else self._names.get(output)

    def _renamed(self, values: dict[str, Value]) -> dict[str, Value]:
        if self._names is None:
            return values
        return {name: values[own] for name, own in self._names.items() if own in values}

    def _run(self, feeds: Values) -> Outcome:
        runner = self.runner
        outcome = runner.run(feeds)
        if outcome.failure and outcome.failure.ending in self._doubting:
            runner.switch(backend_named("reference").tuned(custom_ops=runner.backend.custom_ops))
            outcome = outcome if (again := runner.run(feeds)).failure else again
        if self._restarts:
            runner.switch(runner.backend)
        # A float16 model first runs unchanged, since the rounded copy would hide that the backend
        # refuses it.
        if (half := self._half) and not outcome.failure:
            self._half, rounding = None, runner.like(half.rounding())
            if not (rounded := rounding.run(feeds)).failure:
                self.runner, self.in_half = rounding, True
                self._beside.append(rounding)
                return rounded
            rounding.close()
            self.caveat = f"it could not be run in true float16: {rounded.failure.message}"
        return outcome

    def execution(self, sample: Sample) -> Execution:
        """Returns this side's run on a sample, for searching inner values. Raises MisfitError."""
        feeds, timeout = self.feeds(sample.feeds), self.runner.timeout
        backend = self.backend.tuned(optimization="none") if sample.is_unoptimised else self.backend
        return Execution(self.model, backend, feeds, timeout, self.in_half)

    def beside(self, model: Model) -> Runner:
        """Returns an extra, unoptimised Runner for another form of the model."""
        backend = self.backend.tuned(optimization="none")
        runner = Runner(model, backend, self.runner.timeout)
        runner.deadline, runner.memory_limit = self.runner.deadline, self.runner.memory_limit
        self._beside.append(runner)
        return runner

    @cached_property
    def _jittered(self) -> Runner:
        """The Runner for reruns. It always uses the installed onnxruntime, whose seeded random
        nodes give new numbers in each run."""
        runner = self.beside(jittered(self.analysis))
        if self.backend.spelled != DEFAULT:
            runner.switch(backend_named().tuned(optimization="none"))
        return runner

    def reruns(self, sample: Sample) -> Iterator[tuple[Values, Values]]:
        def results() -> Iterator[Values]:
            log.info("measuring how far rounding moves the results")
            feeds, self._jittered.deadline = self.feeds(sample.feeds), self.runner.deadline
            while not (outcome := self._jittered.run(feeds)).failure:
                yield self._renamed(outcome.values)

        return iter(()) if self._restarts else pairwise(results())


@dataclass
class SharedSide(Side):
    """A side that shares a ModelSide's session, but uses the model's own input and output names."""

    side: ModelSide

    def run(self, sample: Sample) -> Outcome:
        return self.side.run_own(sample.feeds)
