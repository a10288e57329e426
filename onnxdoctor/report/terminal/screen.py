"""Lays text out for a terminal. Strings are always data here, and never rich's markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from onnxdoctor.support.text import printable

GAP = 2
MIN_WIDTH = 30
MIN_NAME = 14  # the least width of a column whose cells may be shortened

MARK = "bold red"  # text in this style gets carets below it, which show without colour too
_CI_COMMAND = re.compile(r"(^\s*:(?=:)|#(?=#(?:vso)?\[))")
# A line is not broken inside a shape, nor inside a command that the reader may want to copy.
_UNBROKEN = re.compile(r"\[[^][]{,30}\]|`onnxdoctor [^`]{,40}`|try onnxdoctor \w+|--fix --unsafe")
_GLUE = "\ue000"  # stands for a space while a text is wrapped

Piece = str | Text


def styled(text: str, style: str = "") -> Text:
    """The text without control characters, and with its names in backticks coloured."""
    result = Text(printable(text), style)
    for match in re.finditer(r"`([^`]*)`", result.plain):
        result.stylize("cyan", *match.span(1))
    return result


class Screen:
    """Collects lines, and gives them back as one string."""

    def __init__(self, *, plain: bool = False) -> None:
        self.console = Console(
            highlight=False, markup=False, emoji=False, color_system=None if plain else "auto"
        )
        self.width = max(self.console.width, MIN_WIDTH)
        self._lines: list[str] = []

    @property
    def height(self) -> int:
        return len(self._lines)

    def take(self) -> str:
        text, self._lines = "".join(line + "\n" for line in self._lines), []
        return text

    def gap(self) -> None:
        """Adds an empty line, unless the last line is empty already."""
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def line(self, text: Piece = "") -> None:
        """Adds one line, which is not wrapped however long it is."""
        content = text if isinstance(text, Text) else Text(printable(text))
        content.rstrip()
        if _CI_COMMAND.search(content.plain):  # a CI service would obey a line that starts so
            content = Text(_CI_COMMAND.sub(lambda found: f"{found[1]}\\", content.plain))
        if self.console.color_system is None:
            self._lines.append(content.plain)
        else:
            with self.console.capture() as captured:
                self.console.print(content, end="", soft_wrap=True)
            self._lines.append(captured.get())

    def paragraph(self, text: Piece, lead: Piece = "", indent: int | None = None) -> None:
        """Adds `lead` and the wrapped text. Later lines start below the text, or at `indent`."""
        head = lead if isinstance(lead, Text) else Text(lead)
        body = text if isinstance(text, Text) else styled(text)
        if head.cell_len + body.cell_len <= self.width:
            self.line(Text.assemble(head, body))
            return
        if indent is not None:
            whole = Text.assemble(head, body)
            first = self._wrapped(whole, self.width)[0]
            cut = len(whole) - len(whole.plain[len(first) :].lstrip())
            self.line(first)
            head, body = Text(" " * indent), whole[cut:]
        for piece in self._wrapped(body, max(self.width - head.cell_len, 10)) if body else ():
            self.line(Text.assemble(head, piece))
            head = Text(" " * head.cell_len)

    def _wrapped(self, text: Text, width: int) -> list[Text]:
        if _GLUE in text.plain:
            return list(text.wrap(self.console, width))
        glued = text.copy()
        glued.plain = _UNBROKEN.sub(lambda part: part[0].replace(" ", _GLUE), text.plain)
        pieces = list(glued.wrap(self.console, width))
        for piece in pieces:
            piece.plain = piece.plain.replace(_GLUE, " ")
        return pieces

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[Piece]], *, shorten: Sequence[int] = ()
    ) -> None:
        """Adds a table. To fit, the columns in `shorten` lose their start, and then others wrap.

        rich's Table would take seconds over the thousands of rows that a model can have.
        """
        cells = [[c if isinstance(c, Text) else styled(c) for c in row] for row in rows]
        titles = [Text(title, "bold") for title in header]
        widths = _widths([titles, *cells])
        room = self.width - GAP * len(widths)
        for columns, least in ((shorten, MIN_NAME), (range(len(widths)), 4)):
            while sum(widths) > room and (wide := [c for c in columns if widths[c] > least]):
                widths[max(wide, key=widths.__getitem__)] -= 1
        self._row(titles, widths, ())
        self.line(Text(" " * GAP + "─" * (sum(widths) + GAP * (len(widths) - 1)), "dim"))
        for row in cells:
            self._row(row, widths, shorten)

    def records(
        self, header: Sequence[str], rows: Sequence[Sequence[Piece]], stack: Sequence[int]
    ) -> None:
        """Adds a table whose names stay whole.

        If it is too wide, the columns in `stack` are written one below another, in that order.
        """
        cells = [[c if isinstance(c, Text) else styled(c) for c in row] for row in rows]
        widths = _widths([[Text(title) for title in header], *cells])
        if sum(widths) + GAP * len(widths) <= self.width:
            self.table(header, cells)
            return
        kept, (top, *lower) = min(stack), stack
        stacked: list[Sequence[Piece]] = []
        for row in cells:
            stacked.append([*row[:kept], row[top]])
            stacked += ([*[""] * kept, Text.assemble("  ", row[c])] for c in lower if row[c])
        self.table([*header[:kept], ", ".join(header[c] for c in stack)], stacked)

    def _row(self, row: Sequence[Text], widths: Sequence[int], shorten: Sequence[int]) -> None:
        columns: list[list[Text]] = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            if cell.cell_len <= width:
                pieces = [cell]
            elif index in shorten:
                pieces = [_shortened(cell, width)]
            else:
                pieces = list(cell.wrap(self.console, width))
            columns.append([line for piece in pieces for line in _underlined(piece)])
        for number in range(max(map(len, columns))):
            parts: list[Piece] = []
            for lines, width in zip(columns, widths, strict=True):
                piece = lines[number] if number < len(lines) else Text()
                parts += [" " * GAP, piece, " " * (width - piece.cell_len)]
            self.line(Text.assemble(*parts))


def _widths(rows: Sequence[Sequence[Text]]) -> list[int]:
    return [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]


def _underlined(text: Text) -> list[Text]:
    carets = ""
    for span in sorted(span for span in text.spans if span.style == MARK):
        carets = carets.ljust(cell_len(text.plain[: span.start])) + "^" * cell_len(
            text.plain[span.start : span.end]
        )
    return [text, Text(carets, MARK)] if carets else [text]


def _shortened(text: Text, width: int) -> Text:
    """Cuts the start off a name, since names differ at their ends. An operator before it stays."""
    keep = text.plain.find("`") + 1
    keep = keep if keep < width - 4 else 0
    cut = max(keep, len(text) - width + keep)
    while keep + 1 + cell_len(text.plain[cut:]) > width:
        cut += 1
    return Text.assemble(text[:keep], "…", text[cut:])
