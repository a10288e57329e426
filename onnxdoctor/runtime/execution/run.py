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
    in_half: bool = False  # its float16 values are rounded between nodes

    def runner(self) -> Runner:
        runner = Runner(self.model, self.backend, self.timeout)
        return runner.like(HalfModel(analyse(self.model)).rounding()) if self.in_half else runner

    def unoptimised(self) -> Execution:
        return self._replace(backend=self.backend.tuned(optimization="none"))

    def only(self, names: Sequence[str], given: Mapping[str, Value] | None = None) -> Execution:
        """Just what it takes to compute `names`. Whatever reads a `given` value gets that one."""
        given = given or {}
        part = computing(self.model, names, {n: to_proto(type_of(v)) for n, v in given.items()})
        feeds = {n: value for n, value in {**self.feeds, **given}.items() if n in part.main.given}
        return self._replace(model=part, feeds=feeds)


def run_all(*executions: Execution) -> list[Outcome]:
    """The sessions load at the same time, which is where most of the time goes."""
    with ExitStack() as stack:
        runners = [stack.enter_context(execution.runner()) for execution in executions]
        for runner in runners:
            runner.preload()
        return [
            runner.run(execution.feeds)
            for runner, execution in zip(runners, executions, strict=True)
        ]
