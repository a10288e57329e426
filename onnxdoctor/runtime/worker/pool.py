"""The workers that run models. One that is sound and at rest is kept for the next model."""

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
    """One that has run these backends comes first, since starting Node takes a second."""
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
        worker.is_busy = False  # that is done at once
        with _choosing:
            _idle.append(worker)


def ask(worker: Worker, seconds: float, *request: Any, memory_limit: int | None) -> Any:
    """The answer, or a Failure."""
    try:
        return worker.ask(seconds, *request, memory_limit=memory_limit)
    except BackendError as error:
        return error.args[0]
    except WorkerEndedError as error:
        ending = Ending.TIMEOUT if isinstance(error, OverTimeError) else Ending.CRASHED
        return Failure(ending, f"it {error}")
