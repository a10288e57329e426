"""One run of a model on given inputs, or of the part of it that computes some values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import to_proto
from onnxdoctor.rewrite.extract import computing
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.runner import Outcome, Runner
from onnxdoctor.runtime.values import Value, type_of


class Execution(NamedTuple):
    model: Model
    backend: Backend
    feeds: Mapping[str, Value]
    timeout: float | None = None
    in_half: bool = False  # whether float16 values are rounded after each node, as on a GPU

    def runner(self) -> Runner:
        runner = Runner(self.model, self.backend, self.timeout)
        return runner.like(HalfModel(analyse(self.model)).rounding()) if self.in_half else runner

    def unoptimised(self) -> Execution:
        return self._replace(backend=self.backend.tuned(optimization="none"))

    def only(self, names: Sequence[str], given: Mapping[str, Value] | None = None) -> Execution:
        """Returns a run of only the nodes that are needed to compute `names`.

        A value in `given` is fed to the nodes that read it, in place of being computed.
        """
        given = given or {}
        part = computing(self.model, names, {n: to_proto(type_of(v)) for n, v in given.items()})
        feeds = {n: value for n, value in {**self.feeds, **given}.items() if n in part.main.given}
        return self._replace(model=part, feeds=feeds)


def run_all(*executions: Execution) -> list[Outcome]:
    """Makes each run in a worker of its own. The sessions load in parallel, since loading takes
    most of the time."""
    with ExitStack() as stack:
        runners = [stack.enter_context(execution.runner()) for execution in executions]
        for runner in runners:
            runner.preload()
        return [
            runner.run(execution.feeds)
            for runner, execution in zip(runners, executions, strict=True)
        ]
