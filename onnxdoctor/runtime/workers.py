"""The workers that run models. One that is sound and at rest is kept for the next model."""

from contextlib import suppress
from typing import Any

from onnxdoctor.runtime.messages import BackendError, Ending, Failure
from onnxdoctor.support.worker import OverTimeError, Worker, WorkerEndedError

_SERVICE = "onnxdoctor.runtime.sessions:Sessions"
_idle: list[Worker] = []


def warm_up() -> None:
    """Start a worker now, so that it imports its runtime while the caller does other things."""
    if not _idle:
        _idle.append(Worker(_SERVICE))


def acquire() -> Worker:
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_alive:
            pass
        return worker
    return Worker(_SERVICE)


def release(worker: Worker) -> None:
    if worker.is_busy or not worker.is_alive:
        worker.stop()
    else:
        worker.post("forget")
        worker.is_busy = False  # that is done at once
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
