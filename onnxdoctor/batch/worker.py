"""A process that works on one model after another, and whose death costs only one of them.

Each has a pebble pool to itself. The processes of a shared pool share a lock, and one that the
system kills while holding it would stall the others.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import suppress
from importlib import import_module
from typing import Any

import pebble

from onnxdoctor.batch.task import Plan, Task
from onnxdoctor.errors import DoctorError
from onnxdoctor.results import ModelResult
from onnxdoctor.wording import byte_size

POLL = 0.02  # seconds between looks at a process
VERDICT = 1  # seconds for pebble to say how a process died
pebble.CONSTS.sleep_unit = POLL
pebble.CONSTS.term_timeout = 0.5  # native code does not hear SIGTERM, so SIGKILL follows


class _OverLimitError(Exception):
    pass


class Worker:
    """For use by one thread, though any may call `cancel`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._pool: pebble.ProcessPool | None = None
        self._pid: int | None = None
        self._cancelled = threading.Event()

    def examine(self, task: Task) -> ModelResult:
        plan = self._plan
        try:
            try:
                return self._attempt(task)
            except BrokenExecutor:  # it died between two models, so this one is not to blame
                self.close()
                return self._attempt(task)
        except TimeoutError:
            rule = "timeout"
            message = f"the model was not finished after {plan.timeout:g} s"
            cure = "raise --timeout, or look at this model alone"
        except _OverLimitError:
            rule = "crashed"
            message = f"the model needed more than {byte_size(plan.memory_limit or 0)} of memory"
            cure = "raise --memory-limit"
        except (pebble.ProcessExpired, BrokenExecutor) as death:
            rule = "crashed"
            message, cure = _explain(getattr(death, "exitcode", None))
        self.close()
        return plan.lost(task.path, rule, message, cure)

    def _attempt(self, task: Task) -> ModelResult:
        if self._cancelled.is_set():
            raise CancelledError
        pool = self._pool or self._start()
        try:
            future = pool.schedule(task.do, [self._plan.work], timeout=self._plan.patience)
        except RuntimeError as error:  # the pool has noticed the death already
            raise BrokenExecutor from error
        self._await(future, self._plan.memory_limit)
        return future.result()

    def _start(self) -> pebble.ProcessPool:
        # Spawned on every system: a fork would copy the locks that our threads hold.
        context = multiprocessing.get_context("spawn")
        pool = self._pool = pebble.ProcessPool(1, context=context)
        try:
            future = pool.schedule(_settle, [self._plan])
            self._await(future)
            self._pid = future.result()
        except (OSError, pebble.ProcessExpired, BrokenExecutor) as error:
            cause = error.__cause__ if isinstance(error, BrokenExecutor) else None
            raise DoctorError(f"cannot start a worker process: {cause or error}") from None
        return pool

    def _await(self, future: Future[Any], memory_limit: int | None = None) -> None:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while not done.wait(POLL):
            if self._cancelled.is_set():
                raise CancelledError
            if memory_limit and self._pid and _memory(self._pid) > memory_limit:
                raise _OverLimitError
            if self._pid and not _is_alive(self._pid) and not done.wait(VERDICT):
                raise pebble.ProcessExpired("pebble overlooks an exit with status 0", 0, self._pid)

    def cancel(self) -> None:
        self._cancelled.set()

    def close(self) -> None:
        """Ends the process, with any that it started. The next model gets a new one."""
        pool, pid, self._pool, self._pid = self._pool, self._pid, None, None
        if pool is not None:
            pool.stop()
            if pid is not None:
                _kill_family(pid)
            pool.join()


def _settle(plan: Plan) -> int:
    """Runs first in a new process, so that starting up is charged to no model."""
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)  # a group of its own, by which its children can be ended too
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # and yet it may write to the terminal
    threading.Thread(target=_follow_parent, daemon=True).start()
    os.chdir(plan.folder)
    import_module(f"onnxdoctor.commands.{plan.command}")
    import_module("onnxdoctor.lint.registry").entries()
    gc.freeze()
    gc.set_threshold(100_000)  # a large graph is many small objects, and none is garbage
    return os.getpid()


def _follow_parent() -> None:
    """A parent that is killed outright cannot clean up."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    _kill_family(os.getpid())


def _is_alive(pid: int) -> bool:
    return any(child.pid == pid for child in multiprocessing.active_children())


def _kill_family(pid: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        return
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in [*process.children(recursive=True), process]:
            member.kill()


def _memory(pid: int) -> int:
    """Of a process and its children. Mapped files are left out where the system tells them apart.

    A limit set with `setrlimit` would count address space, and make libraries fail in odd ways.
    """
    import psutil

    total = 0
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in [process, *process.children(recursive=True)]:
            used = member.memory_info()
            total += used.rss - getattr(used, "shared", 0)
    return total


def _explain(exit_code: int | None) -> tuple[str, str]:
    names = {-member.value: member.name for member in signal.Signals}
    cure = "look at this model alone, and if it happens again, please report it"
    if exit_code not in names:
        status = "" if exit_code is None else f" with status {exit_code}"
        return f"the process working on the model ended{status}", cure
    if names[exit_code] == "SIGKILL":
        cure = "the system may have run out of memory; lower -j, or set --memory-limit"
    return f"the process working on the model was killed by {names[exit_code]}", cure
