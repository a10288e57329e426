"""Draws a report in Markdown, for a job summary or a comment on a pull request."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from onnxdoctor.core.sections import (
    Block,
    Cell,
    Entries,
    ErrorCurve,
    Kind,
    Listing,
    Section,
    Sentence,
    Table,
    Tone,
)
from onnxdoctor.report import glyphs, markup
from onnxdoctor.report.document import SIGNS, Card, Chapter, Report
from onnxdoctor.report.grouping import more_like
from onnxdoctor.report.markup import code, prose
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import clipped

MAX_TEXT = 300  # characters of a cell or a change, since GitHub limits the size of a comment
CURVE_WIDTH = 72

_SIGNS = SIGNS | {Tone.CHANGED: "!"}  # the signs that a diff block colours

Groups = Sequence[Sequence[Card]]


def draw(report: Report, view: View) -> str:
    parts = [
        f"## onnxdoctor {view.command}: {_code(report.title)}",
        f"**{prose(report.verdict)}**",
        *_blocks(report.opening, view),
        *_sections(report.overview, "###", view),
    ]
    for chapter in report.chapters:
        parts += _chapter(chapter, view)
    return markup.document(parts)


def _chapter(chapter: Chapter, view: View) -> Iterator[str]:
    if chapter.is_empty:
        return
    if chapter.standing:
        yield f"### {_code(chapter.title)}: {chapter.standing.text}"
    elif chapter.title:
        yield f"### {prose(chapter.title)}"
    for draw_cards, groups in groupby(chapter.groups, key=lambda group: _drawer(group[0])):
        yield draw_cards([*groups])
    yield from _sections(chapter.sections, "####" if chapter.title else "###", view)


def _drawer(card: Card) -> Callable[[Groups], str]:
    return _findings if card.diagnostic else _steps if card.rule else _changes


def _findings(groups: Groups) -> str:
    rows = []
    for group in groups:
        first, *others = (card.diagnostic for card in group if card.diagnostic)
        more = f" (and {prose(more_like(first, others))})" if others else ""
        lines = [prose(first.message) + more]
        lines += [f"note: {prose(note.message)}" for note in first.related]
        lines += [f"help: {prose(first.help)}"] if first.help else []
        rows.append((first.severity, code(first.rule), prose(group[0].place), "<br>".join(lines)))
    return markup.table(("severity", "rule", "where", "finding"), rows)


def _steps(groups: Groups) -> str:
    lines = []
    for card in (card for group in groups for card in group):
        lines.append(f"- {card.level.capitalize()} {code(card.rule)}: {prose(card.message)}")
        lines += (f"  - {fact.label}: {prose(fact.text)}" for fact in card.facts)
    return "\n".join(lines)


def _changes(groups: Groups) -> str:
    cards = (card for group in groups for card in group)
    lines = (f"{_SIGNS[card.tone]} {card.level}: {card.message}" for card in cards)
    return markup.fenced((clipped(line, MAX_TEXT) for line in lines), "diff")


def _sections(sections: Iterable[Section], level: str, view: View) -> Iterator[str]:
    for heading, blocks in sections:
        if drawn := [*_blocks(blocks, view)]:
            yield f"{level} {prose(heading)}"
            yield from drawn


def _blocks(blocks: Sequence[Block], view: View) -> Iterator[str]:
    """Sentences with labels that follow one another become one list."""
    for is_listed, run in groupby(blocks, key=lambda b: isinstance(b, Sentence) and bool(b.label)):
        drawn = filter(None, (_block(block, view) for block in run))
        yield from ["\n".join(drawn)] if is_listed else drawn


def _block(block: Block, view: View) -> str:
    match block:
        case Sentence():
            text = code(block.text) if block.is_command else prose(block.text)
            return f"- {prose(block.label.capitalize())}: {text}" if block.label else text
        case Table():
            rows = ([*map(_cell, row)] for row in block.abridged(is_full=view.is_full))
            return markup.table([*map(prose, block.header)], rows)
        case Entries():
            pairs = ((_cell(e.title), "<br>".join(map(_cell, e.lines))) for e in block.entries)
            return markup.table([*map(prose, block.header)], pairs)
        case Listing():
            return markup.fenced(block.text.splitlines(), "diff" if block.is_patch else "")
        case ErrorCurve():
            return markup.fenced(glyphs.curve(block.errors, CURVE_WIDTH))


def _cell(cell: Cell) -> str:
    if cell.histogram:
        return code(glyphs.histogram(cell.histogram))
    if cell.kind in (Kind.CODE, Kind.VERBATIM):
        return _code(cell.text)
    text = prose(clipped(cell.text, MAX_TEXT))
    return f"{text} {glyphs.bar(cell.share)}".strip() if cell.share else text


def _code(text: str) -> str:
    return code(clipped(text, MAX_TEXT)) if text else ""
