"""The parent's end of a worker. It is a plain subprocess, which even a daemon may start."""

from __future__ import annotations

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from onnxdoctor.errors import DoctorError
from onnxdoctor.runtime.backends.messages import Ending, Failure, receive, send

# Ctrl-C reaches the parent too, which ends the worker. The worker imports from where its parent
# does, and never from the working directory on its own account.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[2:]; "
    "from onnxdoctor.runtime.backends.worker import serve; serve(sys.argv[1] == 'True')"
)
_SIGNALS = {
    "SIGFPE": "an integer division that overflows or divides by zero",
    "SIGSEGV": "an invalid memory access",
    "SIGKILL": "as the system does when memory runs out",
}


class Worker:
    def __init__(self) -> None:
        # The system can tie a child's life only to a thread, and no other lives as long as this.
        on_main_thread = threading.current_thread() is threading.main_thread()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(on_main_thread), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._unanswered = 0
        self._overdue = False
        _living.add(self)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def is_usable(self) -> bool:
        """One that died of a posted request is, until `ask` has told of that."""
        return self in _living and (self.is_alive or self._unanswered > 0)

    def post(self, *request: Any) -> None:
        """Send a request without waiting. Its failure, if any, answers the next `ask`."""
        assert self._process.stdin is not None
        self._unanswered += 1
        with suppress(OSError):  # a dead worker shows when its answer is read
            send(self._process.stdin, request)

    def ask(self, seconds: float, *request: Any) -> Any:
        """The answer or a Failure. A worker that passes the time limit is killed."""
        assert self._process.stdout is not None
        answers = []
        try:
            with self._limit(seconds):
                self.post(*request)
                while self._unanswered:
                    answers.append(pickle.loads(receive(self._process.stdout)))
                    self._unanswered -= 1
        except EOFError:
            with suppress(subprocess.TimeoutExpired):  # its own exit status, not that of our kill
                self._process.wait(1)
            self.stop()
            return self._death()
        except BaseException:
            self.stop()
            raise
        answer = next((a for a in answers if isinstance(a, Failure | DoctorError)), answers[-1])
        if isinstance(answer, DoctorError):
            raise answer
        return answer

    @contextmanager
    def _limit(self, seconds: float) -> Iterator[None]:
        def expire() -> None:
            self._overdue = True
            self._process.kill()

        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _death(self) -> Failure:
        if self._overdue:
            return Failure(Ending.TIMEOUT, "it passed the time limit")
        status = self._process.returncode
        if -status not in set(signal.Signals):
            return Failure(Ending.CRASHED, f"it exited with status {status}")
        name = signal.Signals(-status).name
        meaning = f" ({_SIGNALS[name]})" if name in _SIGNALS else ""
        return Failure(Ending.CRASHED, f"it was killed by {name}{meaning}")

    def stop(self) -> None:
        _living.discard(self)
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()

    def release(self) -> None:
        """Keep it for the next model, if it is sound and at rest."""
        if self._unanswered or not self.is_alive:
            self.stop()
            return
        assert self._process.stdin is not None
        with suppress(OSError):
            send(self._process.stdin, ("forget",))  # the one request that has no answer
        _idle.append(self)


_living: set[Worker] = set()
_idle: list[Worker] = []


def warm_up() -> None:
    """Start a worker now, so that it imports its runtime while the caller does other things."""
    if not _idle:
        _idle.append(Worker())


def acquire() -> Worker:
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_alive:
            worker.stop()
        return worker
    return Worker()


@atexit.register
def _stop_all() -> None:
    for worker in list(_living):
        worker.stop()


def _disown() -> None:
    _living.clear()
    _idle.clear()


if hasattr(os, "register_at_fork"):  # a forked child must not talk to its parent's workers
    os.register_at_fork(after_in_child=_disown)
