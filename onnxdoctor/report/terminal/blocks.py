"""Draws sections at a terminal: their sentences, tables and figures."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from rich.text import Text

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
from onnxdoctor.report import glyphs
from onnxdoctor.report.terminal.screen import Screen, styled
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable

COLOURS = {
    None: "",
    Tone.PLAIN: "",
    Tone.GOOD: "green",
    Tone.INFO: "blue",
    Tone.WARNING: "yellow",
    Tone.ERROR: "red",
    Tone.ADDED: "green",
    Tone.REMOVED: "red",
    Tone.CHANGED: "yellow",
}
INDENT = "  "

_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def show_section(screen: Screen, section: Section, view: View) -> None:
    if not section.blocks:
        return
    screen.gap()
    screen.paragraph(styled(section.heading, "bold"), indent=4)
    runs = groupby(section.blocks, key=lambda block: isinstance(block, Sentence))
    for position, (_, run) in enumerate(runs):
        blocks = [*run]
        if position:
            screen.gap()
        if sentences := [block for block in blocks if isinstance(block, Sentence)]:
            show_sentences(screen, sentences)
            continue
        for number, block in enumerate(blocks):
            if number:
                screen.gap()
            _show_block(screen, block, view)


def show_sentences(screen: Screen, sentences: Sequence[Sentence]) -> None:
    for sentence, lead in zip(sentences, leads([s.label for s in sentences]), strict=True):
        if sentence.is_command:
            screen.line(Text.assemble(lead, printable(sentence.text)))
        else:
            screen.paragraph(sentence.text, lead, indent=None if sentence.label else len(INDENT))


def leads(labels: Sequence[str]) -> list[Text]:
    """What starts each of several lines, so that their texts align. A label is not repeated."""
    width = max(map(len, labels), default=0) + len(": ")
    found = []
    for position, label in enumerate(labels):
        is_repeated = position and labels[position - 1] == label
        shown = ("" if is_repeated else f"{label}:").ljust(width) if label else ""
        found.append(Text(INDENT + shown, "bold"))
    return found


def _show_block(screen: Screen, block: Block, view: View) -> None:
    match block:
        case Table():
            _show_table(screen, block, view)
        case Entries():
            for entry in block.entries:
                screen.paragraph(_text(entry.title), INDENT)
                for line in entry.lines:
                    screen.paragraph(_text(line), INDENT * 2)
        case Listing(is_patch=True):  # not indented, so that it reads as `diff` prints it
            for text in block.text.splitlines():
                screen.line(Text(printable(text), _PATCH_COLOURS.get(text[:1], "")))
        case Listing():
            for text in block.text.rstrip().split("\n"):
                screen.line(INDENT + text)
        case ErrorCurve():
            for text in glyphs.curve(block.errors, screen.width):
                screen.line(text)


def _show_table(screen: Screen, table: Table, view: View) -> None:
    rows = table.abridged(is_full=view.is_full)
    header, cells = [*table.header], [[*map(_text, row)] for row in rows]
    for column in reversed(range(len(header))):  # a bar gets a column of its own
        if any(row[column].share is not None for row in rows):
            header.insert(column + 1, "")
            for row, texts in zip(rows, cells, strict=True):
                texts.insert(column + 1, Text(glyphs.bar(row[column].share or 0), "cyan"))
    if table.stack:
        screen.records(header, cells, table.stack)
    else:
        screen.table(header, cells, shorten=(0,) if table.has_long_names else ())


def _text(cell: Cell) -> Text:
    if cell.histogram:
        return Text(glyphs.histogram(cell.histogram), "cyan")
    if cell.kind is Kind.PROSE:
        return styled(cell.text, COLOURS[cell.tone])
    return Text(printable(cell.text), COLOURS[cell.tone])
