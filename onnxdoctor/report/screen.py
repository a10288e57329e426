"""Lays text out for a terminal. Strings are always data here, and never rich's markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from onnxdoctor.support.text import printable

GAP = 2
MIN_WIDTH = 30
MIN_NAME = 14  # of a column whose cells may be shortened

MARK = "bold red"  # text in this style gets carets below it, which show without colour too
_EIGHTHS = " ▏▎▍▌▋▊▉"
_CI_COMMAND = re.compile(r"(^\s*:(?=:)|#(?=#(?:vso)?\[))")
_SHAPE = re.compile(r"\[[^][]{,30}\]")
_GLUE = "\ue000"  # stands for a space while a text is wrapped

Cell = str | Text


def styled(text: str, style: str = "") -> Text:
    """Safe text, with the names in backticks picked out."""
    result = Text(printable(text), style)
    for match in re.finditer(r"`([^`]*)`", result.plain):
        result.stylize("cyan", *match.span(1))
    return result


def abridged(rows: Sequence[Sequence[Cell]], limit: int) -> Sequence[Sequence[Cell]]:
    if len(rows) <= limit:
        return rows
    return [*rows[: limit - 1], (f"… {len(rows) - limit + 1:,} more", *[""] * (len(rows[0]) - 1))]


def bar(share: float, width: int) -> Text:
    """`width` columns long at a share of 1."""
    whole, part = divmod(round(share * width * 8), 8)
    return Text(("█" * whole + _EIGHTHS[part]).rstrip(), "cyan")


class Screen:
    """Collects lines, and gives them back as one string."""

    def __init__(self, *, plain: bool = False) -> None:
        self.console = Console(
            highlight=False, markup=False, emoji=False, color_system=None if plain else "auto"
        )
        self.width = max(self.console.width, MIN_WIDTH)
        self._lines: list[str] = []
        self.is_after_text = False  # the last line, taken or not, is not blank

    @property
    def height(self) -> int:
        return len(self._lines)

    def take(self) -> str:
        text, self._lines = "".join(line + "\n" for line in self._lines), []
        return text

    def line(self, text: Cell = "") -> None:
        """One line, however long."""
        content = text if isinstance(text, Text) else Text(printable(text))
        content.rstrip()
        self.is_after_text = bool(content.plain)
        if _CI_COMMAND.search(content.plain):  # wrapping can bring a name to the front
            content = Text(_CI_COMMAND.sub(lambda found: f"{found[1]}\\", content.plain))
        if self.console.color_system is None:
            self._lines.append(content.plain)
        else:
            with self.console.capture() as captured:
                self.console.print(content, end="", soft_wrap=True)
            self._lines.append(captured.get())

    def paragraph(self, text: Cell, lead: Cell = "", indent: int | None = None) -> None:
        """Wrapped after `lead`. Later lines start below the text, or at `indent`."""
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
        """Without a break inside a shape."""
        if _GLUE in text.plain:
            return list(text.wrap(self.console, width))
        glued = text.copy()
        glued.plain = _SHAPE.sub(lambda shape: shape[0].replace(" ", _GLUE), text.plain)
        pieces = list(glued.wrap(self.console, width))
        for piece in pieces:
            piece.plain = piece.plain.replace(_GLUE, " ")
        return pieces

    def show(self, renderable: RenderableType) -> None:
        """Anything that rich can draw."""
        with self.console.capture() as captured:
            self.console.print(renderable, width=self.width)
        self._lines += [line.rstrip() for line in captured.get().splitlines()]
        self.is_after_text = True

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[Cell]], *, shorten: Sequence[int] = ()
    ) -> None:
        """Columns in `shorten` lose their start to fit. Past that, the widest other one wraps.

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
        self, header: Sequence[str], rows: Sequence[Sequence[Cell]], stack: Sequence[int]
    ) -> None:
        """A table whose names stay whole: if it is too wide, the last columns go one below another.

        `stack` lists those columns, from the top.
        """
        cells = [[c if isinstance(c, Text) else styled(c) for c in row] for row in rows]
        widths = _widths([[Text(title) for title in header], *cells])
        if sum(widths) + GAP * len(widths) <= self.width:
            self.table(header, cells)
            return
        kept, (top, *lower) = min(stack), stack
        stacked: list[Sequence[Cell]] = []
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
            parts: list[Cell] = []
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
    """Names differ at their ends, so the start goes; but not the operator before a name."""
    keep = text.plain.find("`") + 1
    keep = keep if keep < width - 4 else 0
    cut = max(keep, len(text) - width + keep)
    while keep + 1 + cell_len(text.plain[cut:]) > width:
        cut += 1
    return Text.assemble(text[:keep], "…", text[cut:])
