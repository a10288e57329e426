"""The pool of worker processes that run models. A healthy, idle worker is kept for reuse."""

import threading
from typing import Any
from weakref import WeakKeyDictionary

from onnxdoctor.runtime.backend import DEFAULT, Backend
from onnxdoctor.runtime.worker.messages import BackendError, Ending, Failure
from onnxdoctor.support.worker import OverTimeError, Worker, WorkerEndedError

_SERVICE = "onnxdoctor.runtime.worker.sessions:Sessions"
_idle: list[Worker] = []
_has_run: WeakKeyDictionary[Worker, set[str]] = WeakKeyDictionary()
_choosing = threading.Lock()  # a program may run models on several threads


def warm_up() -> None:
    """Start a worker now, so that it imports its runtime while the caller does other things."""
    if not _idle:
        _idle.append(Worker(_SERVICE))


def acquire(*backends: Backend) -> Worker:
    """Returns an idle worker, or starts a new one.

    A worker that has already run these backends is preferred, since starting Node takes a second.
    """
    wanted = {backend.spelled for backend in backends} - {DEFAULT}
    with _choosing:
        _idle[:] = (worker for worker in _idle if worker.is_alive)
        _idle.sort(key=lambda worker: _fitness(_has_run.get(worker, set()), wanted))
        worker = _idle.pop() if _idle else Worker(_SERVICE)
        _has_run.setdefault(worker, set()).update(wanted)
    return worker


def _fitness(has_run: set[str], wanted: set[str]) -> tuple[int, int]:
    return len(has_run & wanted), -len(has_run)


def release(worker: Worker) -> None:
    if worker.is_busy or not worker.is_alive:
        worker.stop()
    else:
        worker.post("forget")
        worker.is_busy = False  # forgetting is quick, so the worker counts as idle already
        with _choosing:
            _idle.append(worker)


def ask(worker: Worker, seconds: float, *request: Any, memory_limit: int | None) -> Any:
    """Sends a request and returns the answer, or a Failure for an error, a crash or a time-out."""
    try:
        return worker.ask(seconds, *request, memory_limit=memory_limit)
    except BackendError as error:
        return error.args[0]
    except WorkerEndedError as error:
        ending = Ending.TIMEOUT if isinstance(error, OverTimeError) else Ending.CRASHED
        return Failure(ending, f"it {error}")
