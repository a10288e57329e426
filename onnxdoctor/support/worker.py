"""A process that is held to limits, and whose death costs only the request in hand.

It is a plain subprocess: that starts several times sooner than one of a `multiprocessing` pool,
keeps a loaded model between requests, and may be started by a daemon.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

from onnxdoctor.support.serving import kill_family, receive, send
from onnxdoctor.support.wording import byte_size

GRACE = 0.3  # seconds for it to tidy up
POLL = 0.02  # seconds between looks at the clock and at its memory
_SERVE = (
    "from onnxdoctor.support.serving import serve; "
    "serve(sys.argv[1], die_with_parent=sys.argv[2] == 'True')"
)
# It imports from where its parent does, and never from the working directory on its own account.
_START = f"import sys; sys.path[:] = sys.argv[3:]; {_SERVE}"
_START_ELSEWHERE = (
    "import sys, importlib.util as u; spec = u.spec_from_file_location('onnxdoctor', sys.argv[3]); "
    f"sys.modules['onnxdoctor'] = u.module_from_spec(spec); {_SERVE}"
)
# In a group of its own it does not hear Ctrl-C, and its children can be ended with it.
if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP: dict[str, Any] = {"process_group": 0}
_SIGNALS = {
    "SIGFPE": "an integer division that overflows or divides by zero",
    "SIGSEGV": "an invalid memory access",
    "SIGKILL": "as the system does when memory runs out",
}


class WorkerEndedError(Exception):
    """Its text says how, as in "was killed by SIGSEGV"."""


class OverTimeError(WorkerEndedError):
    pass


class OverMemoryError(WorkerEndedError):
    pass


class Worker:
    """For use by one thread, though any may call `kill`."""

    def __init__(self, service: str, folder: str | None = None, python: Path | None = None) -> None:
        """`service` is the `module:Class` whose methods it runs, in this `folder`.

        Another `python` imports only onnxdoctor from here, and all else from its own environment.
        """
        # The system can tie a child's life only to a thread, and no other lives as long as this.
        on_main_thread = threading.current_thread() is threading.main_thread()
        paths = (str(Path(entry).absolute()) for entry in sys.path)
        arguments = [service, str(on_main_thread)]
        command = [sys.executable, "-P", "-c", _START, *arguments, *paths]
        if python:
            package = Path(__file__).parents[1] / "__init__.py"
            command = [str(python), "-I", "-c", _START_ELSEWHERE, *arguments, str(package)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=folder, **_OWN_GROUP)
        self._breach: WorkerEndedError | None = None
        self.is_busy = False  # with a request that was posted
        self._limits: tuple[float, int | None] = (inf, None)  # a deadline, and bytes
        self._asking = threading.Event()
        _living.add(self)
        threading.Thread(target=self._enforce, daemon=True).start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_alive(self) -> bool:
        return self in _living and self._process.poll() is None

    def post(self, *request: Any) -> None:
        """Send a request without waiting. What it raises, or dies of, comes with the next `ask`."""
        self.is_busy = True
        self._send(False, *request)

    def ask(self, seconds: float, *request: Any, memory_limit: int | None = None) -> Any:
        """Call a method. Raises what that raises, or WorkerEndedError."""
        assert self._process.stdout is not None
        self._limits = (time.monotonic() + seconds, memory_limit)
        self._asking.set()
        try:
            self._send(True, *request)
            error, result = pickle.loads(receive(self._process.stdout))
        except EOFError:
            with suppress(subprocess.TimeoutExpired):  # its own exit status, not that of our kill
                self._process.wait(1)
            self.stop()
            raise self._breach or WorkerEndedError(_ending(self._process.returncode)) from None
        except BaseException:
            self.stop()
            raise
        finally:
            self.is_busy, self._limits = False, (inf, None)
            if self in _living:
                self._asking.clear()
        if error is not None:
            raise error
        return result

    def _send(self, *message: Any) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # a dead worker shows when its answer is read
            send(self._process.stdin, message)

    def _enforce(self) -> None:
        """One thread for all requests: most are answered before it has looked at them."""
        while self._asking.wait() and self in _living:
            time.sleep(max(min(POLL, self._limits[0] - time.monotonic()), 0))
            deadline, memory_limit = self._limits
            if time.monotonic() >= deadline:
                self._breach = OverTimeError("passed the time limit")
            elif memory_limit and _memory(self.pid) > memory_limit:
                self._breach = OverMemoryError(
                    f"needed more than {byte_size(memory_limit)} of memory"
                )
            if self._breach:
                self.kill()
                return

    def kill(self) -> None:
        if self in _living:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):  # native code may not hear that
                self._process.wait(GRACE)
            kill_family(self.pid)

    def stop(self) -> None:
        self.kill()
        _living.discard(self)
        self._asking.set()  # for its thread to end
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


def _ending(status: int) -> str:
    if -status not in set(signal.Signals):
        return f"exited with status {status}"
    name = signal.Signals(-status).name
    return f"was killed by {name}" + (f" ({_SIGNALS[name]})" if name in _SIGNALS else "")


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


_living: set[Worker] = set()


@atexit.register
def _stop_all() -> None:
    for worker in list(_living):
        worker.stop()


if hasattr(os, "register_at_fork"):  # a forked child must not talk to its parent's workers
    os.register_at_fork(after_in_child=_living.clear)
