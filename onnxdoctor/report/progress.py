"""A progress bar on standard error, for a batch that turns out to take a while."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY, INTERVAL = 0.5, 0.1  # seconds before the bar is first drawn, and between drawings

Item = TypeVar("Item")


class ProgressBar:
    """A bar that only the thread which writes the report draws, so that the two never mix."""

    def __init__(self, total: int, unit: str = "models") -> None:
        self._total, self._unit = total, unit
        self._enabled = total > 1 and sys.stderr is not None and sys.stderr.isatty()
        self._due = time.monotonic() + DELAY
        self._finished = 0
        self._visible = False

    @cached_property
    def _bar(self) -> Progress:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            self._unit,
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task("", total=self._total)
        return bar

    def update(self, finished: int) -> None:
        self._finished = max(self._finished, finished)
        if not self._enabled or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + INTERVAL
        self._draw()

    def _draw(self) -> None:
        if self._bar.console.is_interactive:
            self._bar.update(self._bar.task_ids[0], completed=self._finished)
            (self._bar.refresh if self._visible else self._bar.start)()
            self._visible = True

    def hide(self) -> None:
        if self._visible:
            self._visible = False
            self._bar.stop()

    def around(self, pieces: Iterable[str]) -> Iterator[str]:
        """Yields the pieces of a report, and hides the bar while each goes to the terminal."""
        for piece in filter(None, pieces):
            was_visible = self._visible
            self.hide()
            yield piece
            if was_visible:
                self._draw()


def tracked(items: Sequence[Item], unit: str) -> Iterator[Item]:
    bar = ProgressBar(len(items), unit)
    try:
        for done, item in enumerate(items):
            bar.update(done)
            yield item
    finally:
        bar.hide()
