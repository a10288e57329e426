"""Worker processes on this machine."""

from __future__ import annotations

import signal
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue

from onnxdoctor.batch.task import Plan, Task
from onnxdoctor.batch.worker import Worker
from onnxdoctor.results import ModelResult


class Pool:
    """A thread attends each busy worker. A worker's process starts when it is first needed."""

    def __init__(self, plan: Plan, size: int) -> None:
        self._workers = [Worker(plan) for _ in range(size)]
        self._idle: LifoQueue[Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(self._workers), initializer=_leave_interrupts)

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
        with ThreadPoolExecutor(len(self._workers)) as closers:
            list(closers.map(Worker.close, self._workers))


def _leave_interrupts() -> None:
    """Processes inherit the mask, so Ctrl-C draws no traceback from one that is still starting."""
    if sys.platform != "win32":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # which would lift the mask if it started later
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
