"""Works through the models of a batch, and gives their results in the order of the models."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from onnxdoctor.batch.task import Batch, Task
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.rules.model.unreadable_model import UNREADABLE_MODEL
from onnxdoctor.support.errors import DoctorError

if TYPE_CHECKING:
    from concurrent.futures import Future

    from onnxdoctor.batch.cache import Cache

WINDOW = 1000  # models in hand at once: it bounds memory while an early one is slow
FEW, SMALL = 16, 32 << 20  # files and bytes that take about as long as starting workers does
PULSE = 0.2  # seconds between signs of life
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


class Executor(Protocol):
    def submit(self, task: Task) -> Future[ModelResult]: ...
    def close(self) -> None: ...


class _Pending(NamedTuple):
    task: Task
    future: Future[ModelResult]
    started: int  # nanoseconds


def cores() -> int:
    """Those that we may use. A container sees all of its host's, and has a quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # no cgroups, or a quota of "max"
        quota, period = map(int, CPU_QUOTA.read_text().split())
        return min(count or 1, -(-quota // period))
    return count or 1


def is_light(paths: Sequence[str]) -> bool:
    """Whether workers would gain nothing."""
    if len(paths) > FEW:
        return False
    return len(paths) <= 1 or sum(os.path.getsize(p) for p in paths if os.path.isfile(p)) <= SMALL


@dataclass
class Dispatcher:
    batch: Batch
    in_process: bool
    jobs: int = 1
    scheduler: str | None = None
    cache: Cache | None = None
    progress: Callable[[int], None] = lambda _finished: None

    _executor: Executor | None = None
    _given: int = 0

    def results(self, tasks: Iterable[Task]) -> Iterator[ModelResult]:
        """After an interrupt it still gives all that is finished, and then raises."""
        queue: deque[ModelResult | _Pending] = deque()
        try:
            for task in tasks:
                queue.append(self._begin(task))
                while queue and (len(queue) >= WINDOW or _is_ready(queue[0])):
                    yield self._next(queue)
            while queue:
                yield self._next(queue)
        except KeyboardInterrupt:
            finished = [entry for entry in queue if _is_ready(entry)]
            self.close()
            for entry in finished:
                if not isinstance(entry, _Pending) or entry.future.exception() is None:
                    yield self._finish(entry)
            raise

    def close(self) -> None:
        executor, self._executor = self._executor, None
        if executor is not None:
            executor.close()

    def _begin(self, task: Task) -> ModelResult | _Pending:
        if self.cache and (known := self.cache.load(task)):
            return known
        started = time.time_ns()
        if self.in_process:
            return self._collect(task, lambda: task.do(self.batch.work), started)
        self._executor = self._executor or self._start()
        return _Pending(task, self._executor.submit(task), started)

    def _start(self) -> Executor:
        if self.scheduler:
            from onnxdoctor.batch.cluster import Cluster

            return Cluster(self.batch, self.scheduler)
        from onnxdoctor.batch.pool import Pool

        return Pool(self.batch, self.jobs)

    def _next(self, queue: deque[ModelResult | _Pending]) -> ModelResult:
        first = queue[0]
        while isinstance(first, _Pending) and not first.future.done():
            try:
                first.future.exception(PULSE)
            except TimeoutError:
                self.progress(self._given + sum(map(_is_ready, queue)))
        self._given += 1
        self.progress(self._given)
        return self._finish(queue.popleft())

    def _finish(self, entry: ModelResult | _Pending) -> ModelResult:
        if isinstance(entry, _Pending):
            return self._collect(entry.task, entry.future.result, entry.started)
        return entry

    def _collect(self, task: Task, outcome: Callable[[], ModelResult], started: int) -> ModelResult:
        try:
            result = outcome()
        except DoctorError:
            if task.content is not None or os.path.lexists(task.path):
                raise
            message, cure = "the file was removed during the batch", "run it again"
            result = self.batch.lost(task.path, UNREADABLE_MODEL, message, cure)
        if self.cache:
            self.cache.store(task, result, started)
        return result


def _is_ready(entry: ModelResult | _Pending) -> bool:
    return not isinstance(entry, _Pending) or entry.future.done()
