"""The code that runs in a worker process: it loads and executes the models that it is sent."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.runtime.backend import Backend, Session
from onnxdoctor.runtime.worker.complaints import tidy
from onnxdoctor.runtime.worker.messages import BackendError, Ending, Failure, NodeTime, Portable
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.memory import resident_bytes

if TYPE_CHECKING:
    from onnxdoctor.runtime.values import Value

MAX_KEPT_SIZE = 1 << 16  # bytes; the session of a small model up to this size is cached


@contextmanager
def _failing_as(ending: Ending) -> Iterator[None]:
    try:
        yield
    except (DoctorError, BackendError):
        raise
    except Exception as error:  # noqa: BLE001 - the backends share no base class
        raise BackendError(Failure(ending, tidy(error))) from None


@_failing_as(Ending.REFUSED)
def _open(model: Portable, backend: Backend) -> Session:
    return backend.open(model)


_open_small: Callable[..., Session] = lru_cache(maxsize=128)(_open)


class Sessions:
    """The worker's service, with one method for each request that the parent process can send."""

    session: Session

    def __init__(self) -> None:
        gc.disable()  # collecting would only slow the import down
        with suppress(ImportError):  # a missing onnxruntime is reported when it is needed
            onnxruntime()
        gc.enable()

    def load(self, model: Portable, backend: Backend) -> None:
        self.forget()
        self.session = _open(model, backend)

    @_failing_as(Ending.FAILED)
    def run(self, feeds: Mapping[str, Value]) -> tuple[dict[str, Value], float]:
        start = time.perf_counter()
        return self.session.run(feeds), time.perf_counter() - start

    def once(
        self, model: Portable, backend: Backend, feeds: Mapping[str, Value]
    ) -> dict[str, Value]:
        is_small = model.folder is None and len(model.content) <= MAX_KEPT_SIZE
        session = (_open_small if is_small else _open)(model, backend)
        with _failing_as(Ending.FAILED):
            return session.run(feeds)

    @_failing_as(Ending.FAILED)
    def profile(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime]:
        return self.session.time_nodes(feeds, runs)

    def hold(
        self,
        models: Sequence[tuple[Portable, Backend]],
        runs: Sequence[tuple[int, Mapping[str, Value]]],
    ) -> None:
        """Opens sessions to be timed. Each run is a session's index with the inputs to feed it."""
        self.forget()
        self._held, self._runs = [_open(*model) for model in models], runs

    @_failing_as(Ending.FAILED)
    def laps(self, turns: Sequence[tuple[int, int]]) -> list[float]:
        from statistics import median_low  # imported late: it is slow, and most runs are untimed

        def lap(number: int, count: int) -> float:
            place, feeds = self._runs[number]
            return median_low(self._held[place].time_runs(feeds, count))

        return [lap(*turn) for turn in turns]

    @_failing_as(Ending.REFUSED)
    def unpack(self, ort_file: Path, graph: Path) -> None:
        from onnxdoctor.runtime.backends.onnxruntime.session import write_graph

        write_graph(ort_file, graph)

    def let_go(self) -> list[int]:
        """Closes the timed sessions, and returns the bytes that closing each one freed.

        Measuring what is freed leaves out the memory of the runtime's own code.
        """
        sizes = [resident_bytes()]
        while self._held:
            del self._held[0]
            sizes.append(resident_bytes())
        return [max(before - after, 0) for before, after in pairwise(sizes)]

    def forget(self) -> None:
        vars(self).clear()
