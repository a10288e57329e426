"""Stopping in good order."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

ECHO = 1  # seconds in which a signal is taken for the same one: wrappers pass it on twice
_ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP")


class Interrupt(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_status = 128 + number


@contextmanager
def orderly() -> Iterator[None]:
    """A cancelled job or a closed terminal unwinds as Ctrl-C does: no worker or draft is left."""
    quiet_until = 0.0

    def interrupt(number: int, _frame: object) -> None:
        nonlocal quiet_until
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + ECHO
            raise Interrupt(number)

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = [n for n in signal.Signals if may_handle and n.name in _ENDINGS]
    before = {
        n: signal.signal(n, interrupt) for n in numbers if signal.getsignal(n) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
