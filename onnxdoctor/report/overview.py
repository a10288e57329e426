"""The terminal report of a batch, which closes with tables by status and by rule."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnxdoctor.report import terminal
from onnxdoctor.report.screen import Screen
from onnxdoctor.report.text import Tally
from onnxdoctor.results import ModelResult


def render(
    results: Iterable[ModelResult], body: terminal.Body | None, *, plain: bool
) -> Iterator[str]:
    tally, finished, gap = Tally(), False, ""

    def counted() -> Iterator[ModelResult]:
        nonlocal finished
        for result in results:
            tally.add(result)
            yield result
        finished = True

    for piece in terminal.render(counted(), body, plain=plain):
        if finished and tally.needs_overview:  # all that is left is the closing sentence
            finished = False
            yield gap + _tables(tally, Screen(plain=plain))
        if piece:
            gap = "" if piece.endswith("\n\n") else "\n"
        yield piece


def _tables(tally: Tally, screen: Screen) -> str:
    for header, rows in tally.tables():
        screen.table(header, rows)
        screen.line()
    return screen.take()
