"""The formats for people. `content/` describes a result once, and the chosen format draws it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any

from onnxdoctor.core.results import ModelResult
from onnxdoctor.report import concise
from onnxdoctor.report.content.batch import Batch
from onnxdoctor.report.document import Report
from onnxdoctor.report.view import View

_DRAWERS = {
    "rich": "terminal.report",
    "concise": "concise",
    "markdown": "markdown",
    "html": "html.page",
}
_SINGLE = ("diff", "reduce", "repair")  # the other commands give a result for each of many models


def render(subject: Any, view: View) -> Iterator[str]:
    draw = import_module(f"onnxdoctor.report.{_DRAWERS[view.form]}").draw
    if view.command in _SINGLE:
        yield draw(_describe(subject, view), view)
        return
    if view.is_page:
        subject = list(subject)
        view = view._replace(brief=len(subject) > 1)
    yield from _of_batch(subject, Batch(_describe, view), draw)


def _describe(result: Any, view: View) -> Any:
    """The module is imported with the first result: that of `run` brings numpy, which can wait."""
    return import_module(f"onnxdoctor.report.content.{view.command}").describe(result, view)


def _of_batch(
    results: Iterable[ModelResult], batch: Batch, draw: Callable[[Report, View], str]
) -> Iterator[str]:
    """A report starts with its verdict, so it waits for the last model. `concise` does not wait."""
    view = batch.view
    is_streamed = view.form == "concise"
    try:
        for result in results:
            chapter = batch.add(result)
            if is_streamed:
                yield concise.draw_chapter(chapter, view)
    except KeyboardInterrupt:
        if batch.tally.models and not is_streamed:
            yield draw(batch.report(is_interrupted=True), view)
        raise
    yield draw(batch.report(), view)
