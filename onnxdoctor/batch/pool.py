"""Examiner processes on this machine."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue

from onnxdoctor.batch.examiner import Examiner
from onnxdoctor.batch.task import Batch, Task
from onnxdoctor.core.results import ModelResult


class Pool:
    """A thread attends each busy worker. A worker's process starts when it is first needed."""

    def __init__(self, batch: Batch, size: int) -> None:
        self._workers = [Examiner(batch) for _ in range(size)]
        self._idle: LifoQueue[Examiner] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(self._workers))

    def submit(self, task: Task) -> Future[ModelResult]:
        return self._threads.submit(self._examine, task)

    def _examine(self, task: Task) -> ModelResult:
        worker = self._idle.get()
        try:
            return worker.examine(task)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.cancel()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()
