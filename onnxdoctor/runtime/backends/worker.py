"""The worker process: it loads and runs what it is sent, and may die of it."""

from __future__ import annotations

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Any, Protocol

from onnxdoctor.errors import DoctorError
from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.runtime.backends.messages import Ending, Failure, NodeTime, Portable, receive, send
from onnxdoctor.runtime.backends.wording import tidy
from onnxdoctor.runtime.options import REFERENCE, Backend

if TYPE_CHECKING:
    from onnxdoctor.runtime.values import Value

_PR_SET_PDEATHSIG = 1
MAX_KEPT_SIZE = 1 << 16  # bytes of a one-node model whose session is worth keeping


class Session(Protocol):
    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]: ...

    def time_nodes(self, feeds: Mapping[str, Value], warmup: int, runs: int) -> list[NodeTime]: ...


class RefusedError(Exception):
    pass


def _open(model: Portable, backend: Backend) -> Session:
    try:
        if backend.name == REFERENCE:
            from onnxdoctor.runtime.backends.reference import ReferenceSession

            return ReferenceSession(model, backend)
        from onnxdoctor.runtime.backends.ort import OrtSession

        return OrtSession(model, backend)
    except DoctorError:
        raise
    except Exception as error:
        raise RefusedError from error


_open_small = lru_cache(maxsize=128)(_open)


class Requests:
    """One method for each thing that the parent can ask."""

    session: Session

    def load(self, model: Portable, backend: Backend) -> None:
        self.forget()
        self.session = _open(model, backend)

    def run(self, feeds: Mapping[str, Value]) -> tuple[dict[str, Value], float]:
        start = time.perf_counter()
        return self.session.run(feeds), time.perf_counter() - start

    def once(
        self, model: Portable, backend: Backend, feeds: Mapping[str, Value]
    ) -> dict[str, Value]:
        is_small = model.folder is None and len(model.content) <= MAX_KEPT_SIZE
        return (_open_small if is_small else _open)(model, backend).run(feeds)

    def profile(
        self, feeds: Mapping[str, Value], warmup: int, runs: int
    ) -> tuple[list[float], list[NodeTime]]:
        """Whole runs are timed apart from their nodes, since a profiler slows them."""
        totals = [self.run(feeds)[1] for _ in range(warmup + runs)]
        return totals[warmup:], self.session.time_nodes(feeds, warmup, runs)

    def forget(self) -> None:
        vars(self).clear()


def serve(die_with_parent: bool) -> None:
    if die_with_parent and sys.platform == "linux":  # even while native code holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a runtime or a custom operator prints is a log
    queue: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(questions, queue), daemon=True).start()
    gc.disable()  # imports make no garbage
    with suppress(ImportError):  # it is reported when it is needed
        onnxruntime()
    gc.enable()
    requests = Requests()
    while True:
        name, *arguments = pickle.loads(queue.get())
        answer = _answer(requests, name, arguments)
        if name != "forget":
            try:
                send(answers, answer)
            except OSError:
                os._exit(0)
        del answer, arguments


def _listen(questions: IO[bytes], queue: SimpleQueue[bytes]) -> None:
    """On a thread of its own, so that the parent's end is seen in the middle of a run."""
    with suppress(EOFError):
        while True:
            queue.put(receive(questions))
    os._exit(0)


def _answer(requests: Requests, name: str, arguments: list[Any]) -> Any:
    try:
        return getattr(requests, name)(*arguments)
    except DoctorError as error:
        return error
    except RefusedError as error:
        return Failure(Ending.REFUSED, tidy(error))
    except Exception as error:  # noqa: BLE001 - the backends share no base class
        return Failure(Ending.FAILED, tidy(error))
