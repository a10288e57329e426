"""One line on a terminal's standard error, that says what a long search is doing."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    start, width = time.monotonic(), shutil.get_terminal_size().columns - 1

    def write(text: str) -> None:
        if sys.stderr is not None and sys.stderr.isatty():
            print(f"\r{text:<{width}.{width}}\r", end="", file=sys.stderr, flush=True)

    try:
        yield lambda text: write(f"{time.monotonic() - start:4.0f} s  {text}")
    finally:
        write("")
