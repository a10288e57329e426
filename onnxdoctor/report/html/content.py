"""What a page is made of. Each command fills these in, and the templates know nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Diagnostic
from onnxdoctor.core.excerpts import Excerpt
from onnxdoctor.report.html.charts import ErrorChart


class Datum(NamedTuple):
    """A cell of a table. A plain string is one too, with its names in backticks."""

    text: str
    style: str = ""  # "code", "number", "verbatim", or a badge's tone: a severity, "good", "plain"
    order: float | None = None  # what it is sorted by, if not its text
    share: float | None = None  # the length of its bar, from 0 to 1
    link: str | None = None  # the id of what it leads to
    histogram: Sequence[int] = ()


def literal(text: object) -> Datum:
    return Datum(str(text), "code")


def figure(value: float | None, text: str | None = None, share: float | None = None) -> Datum:
    if value is None:
        return Datum(text or "", "number", -1)
    return Datum(f"{value:,}" if text is None else text, "number", value, share)


Row = Sequence[Datum | str]


class Outline(NamedTuple):
    """A box on a picture, in percent of the picture's sides."""

    label: str
    left: float
    top: float
    width: float
    height: float


class Picture(NamedTuple):
    name: str
    jpeg: str  # in base64
    caption: Sequence[str]
    outlines: Sequence[Outline] = ()


class Panel(NamedTuple):
    """A titled table, chart or text. One with nothing in it is not shown."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Row] = ()
    remarks: Sequence[str] = ()
    chart: ErrorChart | None = None
    patch: str = ""  # a unified diff
    pictures: Sequence[Picture] = ()
    is_wide: bool = False
    is_whole: bool = False  # no row is left out, however large the page gets

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.remarks or self.chart or self.patch or self.pictures)


class Pane(NamedTuple):
    """One drawing of a card. A diff has two."""

    excerpt: Excerpt | None
    label: str = ""
    is_cut: bool = False  # it has no excerpt since the model has too many


class Card(NamedTuple):
    """A finding, a change, or a step of a repair."""

    level: str  # what the filter's buttons choose by
    tone: str  # its colour: a severity, or a kind of change
    message: str
    place: str = ""
    diagnostic: Diagnostic | None = None
    panes: Sequence[Pane] = ()
    rule: str = ""
    facts: Sequence[tuple[str, str]] = ()  # with their labels, in the place of a diagnostic


class Tile(NamedTuple):
    value: str
    label: str
    tone: str = ""


class Chapter(NamedTuple):
    """All about one model, or about one comparison."""

    groups: Sequence[Sequence[Card]] = ()  # cards that are alike stand under the first
    panels: Sequence[Panel] = ()
    title: str = ""
    standing: Datum | None = None
    anchor: str = ""


class Page(NamedTuple):
    title: str
    verdict: Sequence[str]
    tone: str
    tiles: Sequence[Tile] = ()
    facts: Sequence[str] = ()  # about the model
    overview: Sequence[Panel] = ()  # above the findings
    chapters: Sequence[Chapter] = ()
