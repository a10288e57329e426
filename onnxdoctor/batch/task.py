"""What is done to each model, in a form that can travel to another process or machine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Diagnostic, Location
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.settings import MAX_TIMEOUT, Settings

Work = Callable[[str | bytes, Settings], ModelResult]  # must be fit to pickle

GRACE = 30  # seconds


class Task(NamedTuple):
    path: str
    settings: Settings
    content: bytes | None = None  # of a stream, which only the first process can read

    def do(self, work: Work) -> ModelResult:
        if self.content is None:
            return work(self.path, self.settings)
        return replace(work(self.content, self.settings), path=self.path)


class Batch(NamedTuple):
    """What all the models of a batch have in common."""

    command: str
    work: Work
    kind: type[ModelResult]  # of the results
    folder: str  # what relative paths start from
    timeout: float
    memory_limit: int | None = None  # bytes
    rounds: int = 1  # `run` has the time limit anew for each sample

    @property
    def patience(self) -> float:
        """When the worker is killed. `run` keeps the time itself, and can say more if it may."""
        return min(self.timeout * self.rounds, MAX_TIMEOUT) + (
            GRACE if self.command == "run" else 0
        )

    @property
    def memory_allowed(self) -> int | None:
        """Likewise: `run` holds its own worker to the limit, and can then say what passed it."""
        return self.memory_limit and self.memory_limit * (2 if self.command == "run" else 1)

    def lost(self, path: str, rule: Rule, message: str, cure: str) -> ModelResult:
        """The result for a model that gave none."""
        diagnostic = Diagnostic(rule.name, rule.severity, message, Location(), cure)
        return self.kind(path=path, diagnostics=(diagnostic,))
