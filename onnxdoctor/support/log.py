"""What is run and why, for --verbose. A Python program can listen to the logger `onnxdoctor`."""

import logging
import os
import sys
from collections.abc import Callable

from onnxdoctor.support.text import printable

_SWITCH = "ONNXDOCTOR_VERBOSE"  # by which the workers of a batch learn of the option

log = logging.getLogger("onnxdoctor")


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"[{record.relativeCreated / 1000:6.2f} s] {printable(record.getMessage())}"


def show_log() -> Callable[[], None]:
    """Write the log to standard error, here and in workers. The result turns that off again."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Lines())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    os.environ[_SWITCH] = "1"

    def hide() -> None:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        os.environ.pop(_SWITCH, None)

    return hide


def follow_parent() -> None:
    """In a worker: show the log if the process that started it does."""
    if os.environ.get(_SWITCH):
        show_log()
