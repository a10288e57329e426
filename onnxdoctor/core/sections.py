"""The parts that a report is made of. The terminal, Markdown and HTML each draw them in their way.

Text may name things in backticks. It is never markup, so a model's own text is safe in any part.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from onnxdoctor.support.wording import folded

if TYPE_CHECKING:
    from onnxdoctor.core.answers import Thumbnail

MAX_ROWS = 12  # of a table in a short report


class Tone(StrEnum):
    """What a colour would say about a text."""

    PLAIN = auto()
    GOOD = auto()
    INFO = auto()
    WARNING = auto()
    ERROR = auto()
    ADDED = auto()
    REMOVED = auto()
    CHANGED = auto()


class Kind(StrEnum):
    """What a cell holds."""

    PROSE = auto()  # our own words, with names in backticks
    CODE = auto()  # a name, a type or a formula
    NUMBER = auto()
    VERBATIM = auto()  # a user's or a model's text, in which a backtick means nothing
    BADGE = auto()  # a verdict in a word or two


class Cell(NamedTuple):
    text: str
    kind: Kind = Kind.PROSE
    tone: Tone | None = None
    order: float | None = None  # what a page sorts it by, where the text would sort wrongly
    share: float | None = None  # the length of a bar beside the text, from 0 to 1
    histogram: Sequence[int] = ()
    link: str | None = None  # the id of the part of a page that it leads to

    @classmethod
    def of(cls, cell: Cell | str) -> Cell:
        return cls(cell) if isinstance(cell, str) else cell


Row: TypeAlias = Sequence[Cell | str]


def code(text: object, tone: Tone | None = None) -> Cell:
    return Cell(str(text), Kind.CODE, tone)


def badge(text: str, tone: Tone) -> Cell:
    return Cell(text, Kind.BADGE, tone)


def number(value: float | None, text: str | None = None, share: float | None = None) -> Cell:
    """A number, written as `text` if that is given. A value of None sorts before all others."""
    if value is None:
        return Cell(text or "", Kind.NUMBER, order=-1)
    return Cell(f"{value:,}" if text is None else text, Kind.NUMBER, order=value, share=share)


class Sentence(NamedTuple):
    text: str
    label: str = ""  # a word or two before the text, such as "note"
    is_essential: bool = False  # `concise` prints it too
    is_command: bool = False  # it is never wrapped, so that it can be copied


def essential(label: str, text: str) -> Sentence:
    """A finding or a caveat, which even the shortest report must have."""
    return Sentence(text, label, is_essential=True)


def notes(texts: Iterable[str]) -> list[Sentence]:
    return [essential("note", text) for text in texts]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Row]
    limit: int | None = MAX_ROWS  # a short report only counts the rows past this many
    line: str = ""  # a row as `concise` prints it, such as "{0}: {1}"; if empty, it prints none
    # How to fit a narrow terminal: by cutting the start off the names in the first column, or by
    # writing the columns of `stack` one below another. Otherwise the widest column wraps.
    has_long_names: bool = False
    stack: Sequence[int] = ()

    def abridged(self, *, is_full: bool) -> list[list[Cell]]:
        """The rows to draw. If some are left out, a last row counts them."""
        rows = self.rows
        if not is_full and self.limit is not None and len(rows) > self.limit:
            count = f"… {len(rows) - self.limit + 1:,} more"
            rows = [*rows[: self.limit - 1], [count, *[""] * (len(self.header) - 1)]]
        return [[*map(Cell.of, row)] for row in rows]


class Outline(NamedTuple):
    """A labelled box on a picture, in percent of the picture's width and height."""

    label: str
    left: float
    top: float
    width: float
    height: float


class Entry(NamedTuple):
    title: Cell
    lines: Sequence[Cell]
    picture: Thumbnail | None = None  # only a page shows it
    outlines: Sequence[Outline] = ()


class Entries(NamedTuple):
    """A list of titles with a few lines below each, such as samples and their answers."""

    header: tuple[str, str]  # what the titles are, and what the lines are
    entries: Sequence[Entry]
    is_essential: bool = False  # `concise` prints a line for each entry


class Listing(NamedTuple):
    """Lines that are shown as they are, such as a model in ONNX text."""

    text: str
    is_patch: bool = False


class ErrorCurve(NamedTuple):
    """The relative error of each value, from a model's inputs to its outputs."""

    errors: Sequence[float]
    sources: Mapping[int, str]  # the nodes at which most error enters, by position in `errors`


Block: TypeAlias = Sentence | Table | Entries | Listing | ErrorCurve


class Section(NamedTuple):
    heading: str
    blocks: Sequence[Block]


def section(heading: str, *blocks: Block | None) -> Section:
    """A section of those blocks that hold something. One that is left with none is not drawn."""
    return Section(heading, [block for block in blocks if block and not _is_empty(block)])


def _is_empty(block: Block) -> bool:
    match block:
        case Table(rows=content) | Entries(entries=content) | ErrorCurve(errors=content):
            return not content
        case _:
            return not block.text


def folded_rows(rows: Iterable[Row]) -> list[Row]:
    """Joins the rows that differ only by the number of a layer in their first cell."""
    listed = [(Cell.of(name).text, tuple(rest)) for name, *rest in rows]
    names: dict[tuple[Cell | str, ...], list[str]] = {}
    for name, rest in listed:
        names.setdefault(rest, []).append(name)
    shown = {
        (members[0], rest): (code(pattern), *rest)
        for rest, alike in names.items()
        for pattern, members in folded(alike).items()
    }
    return [shown[row] for row in listed if row in shown]
