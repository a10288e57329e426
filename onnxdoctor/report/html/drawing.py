"""Turns an excerpt of a graph into the shapes that the template writes as SVG."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Operand
from onnxdoctor.core.excerpts import Arrow, ArrowKind, Box, BoxKind, Excerpt
from onnxdoctor.report.html.layers import Connector, Shape
from onnxdoctor.report.html.layout import Area, arrange
from onnxdoctor.report.html.lettering import Legend, Piece, name_line, text_line, type_lines
from onnxdoctor.support.wording import series

PADDING = (24, 14)  # inside a box, across and down
MIN_WIDTH = 76
INDENT = 7  # the distance from an arrow to its label
MARGIN = 6
MAX_CAPTION = 44


class Glyph(NamedTuple):
    """A box, the label of an arrow, or the caption of a frame."""

    area: Area
    lines: Sequence[Legend]
    style: str = ""
    tooltip: str = ""
    path: str = ""  # an arrow's line, as an SVG path

    def baselines(self) -> Iterator[tuple[int, Legend]]:
        y = (self.area.height - _measure(self.lines).height) // 2
        for line in self.lines:
            yield y + line.size - 1, line
            y += line.height


class Drawing(NamedTuple):
    view: Area
    frames: list[Area]
    captions: list[Glyph]
    arrows: list[Glyph]
    boxes: list[Glyph]
    description: str  # the drawing in words, for a screen reader
    way: str  # what the marked arrows show, if there are any


def draw(excerpt: Excerpt, message: str, operands: Sequence[Operand] = ()) -> Drawing:
    """Lays out an excerpt. Its arrows get the types in `operands`, which the finding saw."""
    boxes, arrows = excerpt
    scopes = [*dict.fromkeys(box.scope for box in boxes if box.scope)]
    captions = [[name_line(scope.replace("`", ""), "n", MAX_CAPTION)] for scope in scopes]
    texts = [[*_tag(box), *_text(box)] for box in boxes]
    labels = [_label(arrow, boxes, _operand(arrow, operands), message) for arrow in arrows]
    shapes = [
        Shape(
            max(_measure(lines).width + PADDING[0], MIN_WIDTH),
            _measure(lines).height + PADDING[1],
            scopes.index(box.scope) if box.scope else None,
        )
        for box, lines in zip(boxes, texts, strict=True)
    ]
    connectors = [
        Connector(
            a.source,
            a.target,
            _measure(lines, INDENT) if lines else None,
            is_straight=a.is_on_way,
            is_backward=a.kind is ArrowKind.CARRIED,
        )
        for a, lines in zip(arrows, labels, strict=True)
    ]
    placed = arrange(shapes, connectors, [_measure(lines, INDENT) for lines in captions])
    return Drawing(
        Area(-MARGIN, -MARGIN, placed.width + 2 * MARGIN, placed.height + 2 * MARGIN),
        [frame.area for frame in placed.frames],
        [Glyph(f.caption, lines) for f, lines in zip(placed.frames, captions, strict=True)],
        [
            Glyph(area or Area(0, 0, 0, 0), lines, _style(a), _tooltip(a), path)
            for a, lines, (path, area) in zip(arrows, labels, placed.routes, strict=True)
        ],
        [
            Glyph(area, lines, f"{box.kind} focus" if box.is_focus else box.kind, box.name)
            for box, lines, area in zip(boxes, texts, placed.shapes, strict=True)
        ],
        _description(excerpt),
        _way(excerpt),
    )


def _measure(lines: Sequence[Legend], spare: int = 0) -> Shape:
    return Shape(max([0, *(line.width for line in lines)]) + spare, sum(x.height for x in lines))


def _text(box: Box) -> list[Legend]:
    if box.kind is BoxKind.GAP:
        return [text_line(f"… {box.title}", "n")]
    if box.kind is not BoxKind.NODE:
        return [text_line(box.title, "k", 10), name_line(box.name, "")]
    attributes = (text_line(attribute, "a") for attribute in box.attributes)
    return [text_line(box.title, "t", 13), name_line(box.name, "n"), *attributes]


def _tag(box: Box) -> list[Legend]:
    notes = f"note {', '.join(map(str, box.notes))}" if box.notes else ""
    words = " · ".join(filter(None, (box.role, notes)))
    return [Legend([Piece(words)], "tag", 10, gap=9)] if words else []


def _operand(arrow: Arrow, operands: Sequence[Operand]) -> Operand | None:
    """The branches of an If may give their results the same name, with different types."""
    named = [operand for operand in operands if operand.value == arrow.value]
    return max(named, key=lambda operand: operand.type == arrow.type, default=None)


def _label(
    arrow: Arrow, boxes: Sequence[Box], operand: Operand | None, message: str
) -> list[Legend]:
    """An arrow's type, with the value's name if the finding names it and no box shows it."""
    if arrow.kind is ArrowKind.CARRIED:
        return [text_line("next iteration", "n"), *type_lines(arrow.type)]
    if arrow.kind is ArrowKind.LINK:
        return [text_line(arrow.type, "n")]
    ends = (boxes[arrow.source], boxes[arrow.target])
    if not arrow.value or not any(end.is_focus for end in ends):
        return type_lines(arrow.type)
    lines = type_lines(operand.type, operand.marks) if operand else type_lines(arrow.type)
    is_shown = any(arrow.value in (end.name, f"{end.name}_output_0") for end in ends)
    is_spoken_of = operand or f"`{arrow.value}`" in message
    return [name_line(arrow.value, "n"), *lines] if is_spoken_of and not is_shown else lines


def _style(arrow: Arrow) -> str:
    return f"{arrow.kind} way" if arrow.is_on_way else arrow.kind


def _tooltip(arrow: Arrow) -> str:
    return f"{arrow.value}: {arrow.type}" if arrow.value else ""


def _description(excerpt: Excerpt) -> str:
    named = [(box, f"{box.title} {box.name}") for box in excerpt.boxes]
    focus = series([name for box, name in named if box.is_focus], limit=3) or "the same place"
    return "; ".join([f"The graph round {focus}", *(f"{b.role}: {n}" for b, n in named if b.role)])


def _way(excerpt: Excerpt) -> str:
    roles = {box.role for box in excerpt.boxes}
    if "symptom" in roles:
        return f"from {'cause' if 'cause' in roles else 'suspect'} to symptom"
    if "origin" in roles:
        return "from where the marked type first appears"
    return "the cycle" if any(arrow.is_on_way for arrow in excerpt.arrows) else ""
