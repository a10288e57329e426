"""Holds several models in one worker, so that they can be timed in turns.

In one process the models run on the same thread and the same cores, which makes their times
comparable. Two workers would not guarantee that.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any, Self

from onnxdoctor.core.settings import DEFAULT_TIMEOUT
from onnxdoctor.model.external import ExternalDataError
from onnxdoctor.model.graph import Model
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.worker import pool
from onnxdoctor.runtime.worker.messages import Failure, Portable
from onnxdoctor.runtime.worker.portable import file_of, portable


class NotTimedError(Exception):
    """A model could not be timed, because it did not load or run. The message says why."""


class Stopwatch:
    """Times some runs in one worker. Use it in a `with` block. Its methods raise NotTimedError."""

    def __init__(self, runs: Sequence[Execution], memory_limit: int | None = None) -> None:
        """Runs of the same model on the same backend share a session.

        The first run's `timeout` limits the whole timing.
        """
        self._runs, self._memory_limit = runs, memory_limit
        limit = runs[0].timeout
        self._deadline = time.monotonic() + (DEFAULT_TIMEOUT if limit is None else limit)
        self._sessions = [*dict.fromkeys((run.model, run.backend) for run in runs)]
        self._worker = pool.acquire(*(run.backend for run in runs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pool.release(self._worker)

    @property
    def time_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    @property
    def _places(self) -> list[int]:
        return [self._sessions.index((run.model, run.backend)) for run in self._runs]

    def load(self) -> None:
        """Opens new sessions. Each call reverses their order, so that none is always the first."""
        self._sessions.reverse()
        models = [(_as_a_user_loads(model), backend) for model, backend in self._sessions]
        feeds = (dict(run.feeds) for run in self._runs)
        self._ask("hold", models, [*zip(self._places, feeds, strict=True)])

    def laps(self, turns: Sequence[tuple[int, int]]) -> list[float]:
        """Returns the median seconds of each turn. A turn is a run's index and a repeat count."""
        return [*self._ask("laps", turns)]

    def memory(self) -> list[int | None]:
        """Closes the sessions, and returns the bytes that each run's session held.

        A shared session is counted for its first run only. The entry is None for a backend whose
        memory cannot be measured.
        """
        freed = dict(enumerate(self._ask("let_go")))
        held = [freed.pop(place, 0) for place in self._places]
        return [
            size if run.backend.keeps_its_memory else None
            for run, size in zip(self._runs, held, strict=True)
        ]

    def _ask(self, *request: Any) -> Any:
        limit = self._memory_limit
        answer = pool.ask(self._worker, self.time_left, *request, memory_limit=limit)
        if isinstance(answer, Failure):
            raise NotTimedError(answer.message)
        return answer


def _as_a_user_loads(model: Model) -> Portable:
    """Makes the worker load the model from its file, if it has one.

    Weights that are memory-mapped would make the model seem to need less memory than it does.
    """
    try:
        return portable(model.copy().proto, model)._replace(path=file_of(model))
    except ExternalDataError as error:
        raise NotTimedError(error.cause) from None
