"""Fits a model's text into the boxes and labels of a drawing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from rich.cells import cell_len

from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import clipped

MAX_COLUMNS = 28
MAX_TYPE_LINES = 4
CELL = 0.602  # the width of a letter in a monospaced font, as a share of its size

Spans = Sequence[tuple[int, int]]


class Piece(NamedTuple):
    text: str
    is_marked: bool = False


class Legend(NamedTuple):
    """One line of text."""

    pieces: Sequence[Piece]
    style: str = ""  # its class in the style sheet
    size: int = 11  # the font's size, which must be that of its class
    gap: int = 3  # the space below the line

    @property
    def width(self) -> int:
        return ceil(sum(cell_len(piece.text) for piece in self.pieces) * self.size * CELL)

    @property
    def height(self) -> int:
        return self.size + self.gap


def pieces(text: str, marks: Spans) -> list[Piece]:
    edges = [0, *(min(max(edge, 0), len(text)) for span in sorted(marks) for edge in span)]
    parts = enumerate(zip(edges, [*edges[1:], len(text)], strict=True))
    return [Piece(text[start:end], bool(n % 2)) for n, (start, end) in parts if start < end]


def name_line(name: str, style: str, columns: int = MAX_COLUMNS) -> Legend:
    """Fits a name into a line by cutting its start, since exporters' names differ at their ends."""
    name = printable(name)
    if len(name) > columns:
        name = "…" + re.sub(r"^[^/._ ]{0,8}(?:[._ ]|(?=/))", "", name[1 - columns :])
    return Legend([Piece(name)], style)


def text_line(text: str, style: str, size: int = 11) -> Legend:
    return Legend([Piece(clipped(printable(text), MAX_COLUMNS))], style, size)


def type_lines(text: str, marks: Spans = ()) -> list[Legend]:
    """Breaks a long type into lines, between its sizes if that is possible."""
    word = (
        rf".{{1,{MAX_COLUMNS}}}$|.{{1,{MAX_COLUMNS}}}(?:(?<=, )|(?= = | \())|.{{1,{MAX_COLUMNS}}}"
    )
    lines = [
        pieces(line[0], [(start - line.start(), end - line.start()) for start, end in marks])
        for line in re.finditer(word, text, re.DOTALL)
    ]
    if len(lines) > MAX_TYPE_LINES:
        lines[MAX_TYPE_LINES - 1 :] = [[Piece("…")]]
    return [Legend([Piece(printable(p.text), p.is_marked) for p in line]) for line in lines]
