"""What runs in a run's worker: it loads and executes what it is sent."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.runtime.backend import Backend, Session
from onnxdoctor.runtime.complaints import tidy
from onnxdoctor.runtime.messages import BackendError, Ending, Failure, NodeTime, Portable
from onnxdoctor.support.errors import DoctorError

if TYPE_CHECKING:
    from onnxdoctor.runtime.values import Value

MAX_KEPT_SIZE = 1 << 16  # bytes of a one-node model whose session is worth keeping


@contextmanager
def _failing_as(ending: Ending) -> Iterator[None]:
    try:
        yield
    except DoctorError:
        raise
    except Exception as error:  # noqa: BLE001 - the backends share no base class
        raise BackendError(Failure(ending, tidy(error))) from None


@_failing_as(Ending.REFUSED)
def _open(model: Portable, backend: Backend) -> Session:
    return backend.open(model)


_open_small: Callable[..., Session] = lru_cache(maxsize=128)(_open)


class Sessions:
    """One method for each thing that the parent can ask."""

    session: Session

    def __init__(self) -> None:
        gc.disable()  # imports make no garbage
        with suppress(ImportError):  # it is reported when it is needed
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

    def profile(
        self, feeds: Mapping[str, Value], warmup: int, runs: int
    ) -> tuple[list[float], list[NodeTime]]:
        """Whole runs are timed apart from their nodes, since a profiler slows them."""
        totals = [self.run(feeds)[1] for _ in range(warmup + runs)]
        with _failing_as(Ending.FAILED):
            return totals[warmup:], self.session.time_nodes(feeds, warmup, runs)

    def forget(self) -> None:
        vars(self).clear()
