"""One line for each finding and each caveat, and then the verdict."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from onnxdoctor.core.diagnostics import NoteKind
from onnxdoctor.core.sections import Block, Cell, Entries, Listing, Section, Sentence, Table
from onnxdoctor.report.document import Card, Chapter, Report
from onnxdoctor.report.grouping import more_like
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable


def draw(report: Report, view: View) -> str:
    chapters = "".join(draw_chapter(chapter, view) for chapter in report.chapters)
    closing = [*_blocks(report.grounds, "", view), report.verdict]
    return _text(_sections(report.overview, "", view)) + chapters + _text(closing)


def draw_chapter(chapter: Chapter, view: View) -> str:
    prefix = f"{chapter.path}: " if chapter.path else ""
    cards = (_card(group, prefix) for group in chapter.groups)
    return _text([*_sections(chapter.sections, prefix, view), *cards])


def _text(lines: Iterable[str]) -> str:
    return "".join(printable(line) + "\n" for line in lines)


def _card(group: Sequence[Card], prefix: str) -> str:
    card, found = group[0], [card.diagnostic for card in group if card.diagnostic]
    if not card.rule:
        return f"{card.level}: {card.message}"
    said = [f"{card.level}[{card.rule}]: {card.message}"]
    if found[1:]:
        said[0] += f" (and {more_like(found[0], found[1:])})"
    said += (fact.text for fact in card.facts if fact.is_essential)
    if found:
        said += (note.message for note in found[0].related if note.kind is NoteKind.NOT_REPAIRED)
    return (f"{card.place}: " if card.place else prefix) + "; ".join(said)


def _sections(sections: Iterable[Section], prefix: str, view: View) -> Iterator[str]:
    return _blocks((block for section in sections for block in section.blocks), prefix, view)


def _blocks(blocks: Iterable[Block], prefix: str, view: View) -> Iterator[str]:
    for block in blocks:
        match block:
            case Sentence(is_essential=True):
                yield prefix + ": ".join(filter(None, (block.label, block.text)))
            case Table(line=line) if line:
                rows = block.abridged(is_full=view.is_full)
                texts = [_filled(line, row) for row in rows]
                if len(rows) < len(block.rows):  # the last row only counts those that are left out
                    texts[-1] = f"{rows[-1][0].text} (--all lists them)"
                yield from (prefix + text for text in texts)
            case Entries(is_essential=True):
                for title, lines, *_ in block.entries:
                    yield f"{prefix}{title.text}: {'; '.join(line.text for line in lines)}"
            case Listing(is_patch=True):
                yield from block.text.splitlines()


def _filled(line: str, row: Sequence[Cell]) -> str:
    """A table's `line` for one row. A clause whose cell is empty is left out."""
    texts = [cell.text.strip() for cell in row]
    first, *others = re.split(r"(?=[,:] [^{]*\{)", line)
    kept = (c for c in others if all(texts[int(n)] for n in re.findall(r"\{(\d+)\}", c)))
    return "".join([first, *kept]).format(*texts)
