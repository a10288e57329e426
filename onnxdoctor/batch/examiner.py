"""A worker that takes one model after another. After its death, the next model gets a new one."""

import gc
import signal
from concurrent.futures import CancelledError
from importlib import import_module
from math import inf

from onnxdoctor.batch.task import Batch, Task
from onnxdoctor.core import catalogue
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.rules.model.crashed import CRASHED
from onnxdoctor.core.rules.model.timeout import TIMEOUT
from onnxdoctor.support import collector
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.log import follow_parent
from onnxdoctor.support.serving import leave
from onnxdoctor.support.worker import OverMemoryError, OverTimeError, Worker, WorkerEndedError


class Examiner:
    """For use by one thread, though any may call `cancel`."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._worker: Worker | None = None
        self._cancelled = False

    def examine(self, task: Task) -> ModelResult:
        batch = self._batch
        worker = self._worker if self._worker and self._worker.is_alive else self._start()
        try:
            result: ModelResult = worker.ask(
                batch.patience, "examine", task, memory_limit=batch.memory_allowed
            )
        except OverTimeError:
            message = f"the model was not finished after {batch.timeout:g} s"
            return batch.lost(
                task.path, TIMEOUT, message, "raise --timeout, or look at this model alone"
            )
        except OverMemoryError as error:
            return batch.lost(task.path, CRASHED, f"the model {error}", "raise --memory-limit")
        except WorkerEndedError as error:
            if self._cancelled:
                raise CancelledError from None
            cure = "look at this model alone; if memory ran out, lower -j or set --memory-limit"
            return batch.lost(task.path, CRASHED, f"the process working on the model {error}", cure)
        return result

    def _start(self) -> Worker:
        """Starting up is charged to no model."""
        self.close()
        try:
            worker = self._worker = Worker(f"{__name__}:Examining", self._batch.folder)
            if self._cancelled:
                raise CancelledError
            worker.ask(inf, "prepare", self._batch)
        except (OSError, WorkerEndedError) as error:
            raise DoctorError(f"cannot start a worker process: {error}") from None
        return worker

    def cancel(self) -> None:
        self._cancelled = True
        if worker := self._worker:
            worker.kill()

    def close(self) -> None:
        if self._worker is not None:
            self._worker.stop()


class Examining:
    """What runs in the worker."""

    def prepare(self, batch: Batch) -> None:
        self._work = batch.work
        follow_parent()
        signal.signal(signal.SIGTERM, leave)  # it may be in the middle of writing a model
        import_module(f"onnxdoctor.commands.{batch.command}")
        catalogue.rules("inference", "lint")
        gc.freeze()
        collector.tune()

    def examine(self, task: Task) -> ModelResult:
        result = task.do(self._work)
        collector.sweep()
        return result
