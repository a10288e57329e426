"""Draws a report as one HTML page, and keeps the file small enough to attach."""

from __future__ import annotations

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from itertools import islice
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from onnxdoctor import __version__
from onnxdoctor.core import catalogue
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.sections import (
    Block,
    Cell,
    Entries,
    ErrorCurve,
    Listing,
    Section,
    Sentence,
    Table,
)
from onnxdoctor.report.document import Card, Chapter, Pane, Report
from onnxdoctor.report.grouping import more_like
from onnxdoctor.report.html import drawing
from onnxdoctor.report.html.charts import error_chart
from onnxdoctor.report.html.lettering import pieces
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import clipped, plural

# The size of the page, in bytes, up to which each kind of thing is added.
ROOM_FOR_DRAWINGS = 1_500_000
ROOM_FOR_DETAILS = 2_100_000
ROOM_FOR_LINES = 3_700_000
ROOM_FOR_ROWS = 4_600_000
WRAPPING = 30  # bytes of the tags that the page puts round a part
MAX_TEXT = 2_000  # letters of one name or message
MAX_OPEN = 25  # cards that start unfolded
MAX_NARROW = 3  # a section whose tables have no more columns may share its row with another


class Written(NamedTuple):
    """The HTML of a group of cards, without those that found no room."""

    head: Markup
    others: list[Markup]
    alike: str  # what the fold over the others says


def draw(page: Report, view: View) -> str:
    """The page is in ASCII, so that it is right whatever the encoding of standard output."""
    writer = _Writer(page.chapters, is_unlimited=view.everything)
    groups = [group for chapter in page.chapters for group in chapter.groups]
    written = iter(writer.groups(groups))
    is_batch = any(chapter.anchor for chapter in page.chapters)  # its tables lead to each model
    overview = writer.sections(page.overview, is_whole=is_batch)
    chapters = [writer.chapter(c, islice(written, len(c.groups))) for c in page.chapters]
    cards = [card for group in groups for card in group]
    rules = Counter(card.diagnostic.rule for card in cards if card.diagnostic)
    script, style = (_asset(name) for name in ("page.js", "page.css"))
    text = (
        _templates()
        .get_template("page.html")
        .render(
            page=page,
            command=view.command,
            version=__version__,
            overview=overview,
            chapters=[*filter(None, chapters)],
            levels=Counter(card.level for card in sorted(cards, key=_gravity)),
            rules={catalogue.named(name): count for name, count in sorted(rules.items())},
            omissions=writer.omissions(),
            style=style,
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )
    return _ascii(text).decode()


class _Writer:
    """Writes the gravest things first and in full, and later ones more briefly."""

    def __init__(self, chapters: Sequence[Chapter], *, is_unlimited: bool) -> None:
        self._macros: Any = _templates().get_template("parts.html").module
        self._chapters = {chapter.anchor: chapter for chapter in chapters if chapter.anchor}
        self._is_unlimited = is_unlimited
        self._size = 0
        self._omitted: Counter[str] = Counter()

    def _has_room(self, limit: int) -> bool:
        return self._is_unlimited or self._size < limit

    def _counted(self, html: Markup, wrapping: int = WRAPPING) -> Markup:
        self._size += len(_ascii(html)) + wrapping
        return html

    def groups(self, groups: Sequence[Sequence[Card]]) -> list[Written | None]:
        order = sorted(range(len(groups)), key=lambda index: _gravity(groups[index][0]))
        heads = {i: self._card(groups[i][0], is_open=n < MAX_OPEN) for n, i in enumerate(order)}
        written: list[Written | None] = [None] * len(groups)
        for index, head in heads.items():
            others = [html for card in groups[index][1:] if (html := self._card(card))]
            written[index] = Written(head, others, _alike(groups[index])) if head else None
        return written

    def _card(self, card: Card, *, is_open: bool = False) -> Markup | None:
        if not self._has_room(ROOM_FOR_LINES):
            self._omitted["card"] += 1
            return None
        has_excerpt = any(pane.excerpt for pane in card.panes)
        if has_excerpt and self._has_room(ROOM_FOR_DRAWINGS):
            panes = [(pane.label, _drawn(pane, card)) for pane in card.panes]
            return self._counted(self._macros.card(card, panes, is_open))
        self._omitted["drawing"] += has_excerpt or any(pane.is_cut for pane in card.panes)
        if (card.diagnostic or card.facts) and self._has_room(ROOM_FOR_DETAILS):
            return self._counted(self._macros.card(card, (), is_open))
        return self._counted(self._macros.line(card))

    def chapter(
        self, chapter: Chapter, groups: Iterable[Written | None]
    ) -> tuple[Chapter, list[Written], list[Markup]] | None:
        shown, panels = [*filter(None, groups)], self.sections(chapter.sections)
        if not shown and not panels:
            return None
        self._size += len(_ascii(chapter.title)) + 5 * WRAPPING
        return chapter, shown, panels

    def sections(self, sections: Sequence[Section], *, is_whole: bool = False) -> list[Markup]:
        """With `is_whole`, no row is left out, however large the page gets."""
        written = []
        for heading, blocks in (section for section in sections if section.blocks):
            if not is_whole and not self._has_room(ROOM_FOR_ROWS):
                self._omitted["table"] += 1
                continue
            start = self._size
            drawn = [self._block(block, is_whole=is_whole) for block in blocks]
            self._size = start  # the rows were counted one by one, and now count as a whole
            is_wide = any(map(_is_wide, blocks))
            written.append(self._counted(self._macros.section(heading, drawn, is_wide)))
        return written

    def _block(self, block: Block, *, is_whole: bool) -> Markup:
        macros = self._macros
        match block:
            case Sentence():
                return Markup(macros.sentence(block))
            case Listing():
                return Markup(macros.listing(block))
            case ErrorCurve():
                return Markup(macros.chart(error_chart(*block)))
            case Table():
                rows = [[[cell] for cell in row] for row in block.abridged(is_full=True)]
                return self._table(block.header, rows, is_whole=is_whole)
            case Entries():
                pictured = [entry for entry in block.entries if entry.picture]
                rows = [[[e.title], [*e.lines]] for e in block.entries if not e.picture]
                gallery = Markup(macros.gallery(pictured))
                return gallery + self._table(block.header, rows, is_whole=is_whole)

    def _table(
        self, header: Sequence[str], rows: Sequence[Sequence[list[Cell]]], *, is_whole: bool
    ) -> Markup:
        """Each column of a row has a list of cells, which are drawn one below another."""
        written = []
        for row in rows:
            if not is_whole and not self._has_room(ROOM_FOR_ROWS):
                break
            html = self._macros.row(row, header, self._findings(row[0]))
            written.append(self._counted(html, wrapping=0))
        return Markup(self._macros.table(header, rows, written))

    def _findings(self, row: Sequence[Cell]) -> str:
        """Each `level:rule` of the chapter that a row links to, for the filter.

        The row's cells may name only a few of the rules, and the cards may not have found room.
        """
        chapters = (self._chapters[cell.link] for cell in row if cell.link in self._chapters)
        cards = (card for chapter in chapters for group in chapter.groups for card in group)
        return Markup(" ").join(dict.fromkeys(f"{card.level}:{card.rule}" for card in cards))

    def omissions(self) -> list[str]:
        drawings, cards, tables = (self._omitted[key] for key in ("drawing", "card", "table"))
        said = []
        if drawings:
            entries = plural(drawings, "entry has", "entries have")
            said.append(f"To keep this page small, {entries} no drawing.")
        if cards:
            said.append(f"{plural(cards, 'more entry is', 'more entries are')} left out.")
        if tables:
            said.append(f"{plural(tables, 'table is', 'tables are')} left out.")
        return said


def _is_wide(block: Block) -> bool:
    if isinstance(block, Table):
        return len(block.header) > MAX_NARROW or bool(block.stack[2:])
    return not isinstance(block, Sentence)


def _alike(group: Sequence[Card]) -> str:
    found = [card.diagnostic for card in group if card.diagnostic]
    if found[1:]:
        return more_like(found[0], found[1:], by_name=True)
    return f"{len(group) - 1:,} more like it" if group[1:] else ""


def _drawn(pane: Pane, card: Card) -> drawing.Drawing | None:
    operands = card.diagnostic.operands if card.diagnostic else ()
    return pane.excerpt and drawing.draw(pane.excerpt, card.message, operands)


def _gravity(card: Card) -> int:
    """Sorts findings by severity. All other cards come after them, in the order that they have."""
    levels: list[str] = list(Severity)
    return levels.index(card.level) if card.level in levels else len(levels)


def _ascii(html: str) -> bytes:
    return html.encode("ascii", "xmlcharrefreplace")


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text("ascii"))


def _as_text(value: object) -> object:
    """Everything that a template prints comes through here, and is then escaped."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(clipped(str(value), MAX_TEXT)) if is_text else value


def _base64(content: bytes) -> Markup:
    """Being Markup, the result is not cut short as a long text would be."""
    return Markup(b64encode(content).decode())


def _names(text: str) -> list[str]:
    """Splits a text at its backticks, so that the names are at the odd positions."""
    return re.split(r"`([^`]+)`", clipped(text, MAX_TEXT))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(str(__package__)),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(base64=_base64, names=_names, pieces=pieces, plural=plural)
    return environment
