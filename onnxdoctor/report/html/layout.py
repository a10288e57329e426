"""Gives the boxes, arrows and frames of a drawing their coordinates. It knows only their sizes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from onnxdoctor.report.html.layers import Connector, Layering, Shape, Slot, layered
from onnxdoctor.report.html.spacing import Gap, positions, tie

SPACE = 14  # between neighbours in a layer, and inside a frame
STUB = 7  # the straight piece at each end of an arrow, which holds its head
MIN_BEND, MAX_BEND = 5, 44  # the height in which arrows move sideways between two layers
PORT_SPACE = 26  # between arrows that meet the same side of a box, if it is wide enough
CORNER = 16  # of a box, which no arrow meets

Point = tuple[int, int]


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Route(NamedTuple):
    path: str  # as SVG has it
    label: Area | None


class Frame(NamedTuple):
    area: Area
    caption: Area


class Arrangement(NamedTuple):
    """From the top left corner, in the order in which things were given."""

    width: int
    height: int
    shapes: list[Area]
    routes: list[Route]
    frames: list[Frame]


class _Band(NamedTuple):
    """The height that a layer takes. Arrows cross it straight down, and bend only outside it."""

    top: int
    middle: int
    bottom: int
    content: int  # the height of its tallest slot


def arrange(
    shapes: Sequence[Shape], connectors: Sequence[Connector], captions: Sequence[Shape]
) -> Arrangement:
    """There is a frame for each caption, and each frame must hold a shape."""
    return _Layout(layered(shapes, connectors), connectors, captions).arrangement()


class _Layout:
    def __init__(
        self, graph: Layering, connectors: Sequence[Connector], captions: Sequence[Shape]
    ) -> None:
        self._graph, self._connectors, self._captions = graph, connectors, captions
        self._ports = dict(pair for box in graph.boxes for pair in _ports(box))
        self._across = positions([*self._distances(), *self._ties()])
        for layer in graph.layers:
            for slot in layer:
                slot.x = self._across[_variable(slot)]
        self._bands = [*self._stacked()]

    def arrangement(self) -> Arrangement:
        graph = self._graph
        return Arrangement(
            self._across["right edge"],
            self._bands[-1].bottom,
            [*map(self._area, graph.boxes)],
            [*map(self._route, self._connectors, graph.chains)],
            [*map(self._frame, graph.spans)],
        )

    def _distances(self) -> Iterator[Gap]:
        yield Gap("left edge", "right edge", 0, weight=1)
        for frame, caption in enumerate(self._captions):
            yield Gap((frame, -1), (frame, 1), caption.width + SPACE, weight=1)
            for slot, offset in self._passing_caption(frame):
                yield Gap(slot, (frame, 1), offset + caption.width + SPACE)
        for layer in filter(None, self._graph.layers):
            yield Gap("left edge", _variable(layer[0]), layer[0].left)
            yield Gap(_variable(layer[-1]), "right edge", layer[-1].right)
            for a, b in pairwise(layer):
                yield Gap(_variable(a), _variable(b), a.right + SPACE + b.left)

    def _ties(self) -> Iterator[Gap]:
        """Arrows would rather be straight, and most of all between their ends."""
        for connector, chain in zip(self._connectors, self._graph.chains, strict=True):
            for a, b in pairwise(chain):
                is_inner = a is not chain[0] and b is not chain[-1]
                weight = (12 if is_inner else 4) * (3 if connector.is_straight else 1)
                offset = self._ports.get((a, b), 0) - self._ports.get((b, a), 0)
                yield from tie(a, b, weight, offset)

    def _meets(self, slot: Slot, neighbour: Slot) -> int:
        """Where across the drawing the arrow from a neighbour meets a slot."""
        return slot.x + self._ports.get((slot, neighbour), 0)

    def _stacked(self) -> Iterator[_Band]:
        y, spans = 0, self._graph.spans
        for number, layer in enumerate(self._graph.layers):
            stub = 0 if number % 2 else STUB
            over = [self._margins(f)[0] + 2 for f, span in spans.items() if span[0] == number]
            under = [self._margins(f)[1] + 2 for f, span in spans.items() if span[-1] == number]
            content = max((slot.height for slot in layer), default=0)
            start = y + max([stub, *over])
            bottom = start + content + max([stub, *under])
            yield _Band(y, start + content // 2, bottom, content)
            shifts = (abs(self._meets(a, b) - self._meets(b, a)) for a in layer for b in a.below)
            shift = max(shifts, default=0)
            y = bottom + min(MIN_BEND + round(2 * shift**0.5), MAX_BEND)

    def _crossing(self, frame: int, *, at_top: bool) -> list[tuple[Slot, int]]:
        """Where arrows cross the top or the bottom of a frame: each at an offset from a slot."""
        layer = self._graph.layers[self._graph.spans[frame][0 if at_top else -1]]
        return [
            (slot, self._ports.get((slot, other), 0))
            for slot in layer
            if slot.frame == frame
            for other in (slot.above if at_top else slot.below)
        ]

    def _passing_caption(self, frame: int) -> list[tuple[Slot, int]]:
        """The arrows that a frame's caption must stay to the right of."""
        return self._crossing(frame, at_top=self._has_caption_on_top(frame))

    def _has_caption_on_top(self, frame: int) -> bool:
        return len(self._crossing(frame, at_top=True)) < len(self._crossing(frame, at_top=False))

    def _margins(self, frame: int) -> tuple[int, int]:
        """Above and below what a frame holds."""
        captioned = SPACE + self._captions[frame].height
        return (captioned, SPACE) if self._has_caption_on_top(frame) else (SPACE, captioned)

    def _frame(self, frame: int) -> Frame:
        span, (over, under) = self._graph.spans[frame], self._margins(frame)
        first, last = self._bands[span[0]], self._bands[span[-1]]
        top = first.middle - first.content // 2 - over
        bottom = last.middle - last.content // 2 + last.content + under
        left, right = self._across[frame, -1], self._across[frame, 1]
        width, height, _ = self._captions[frame]
        y = top + SPACE // 2 if self._has_caption_on_top(frame) else bottom - height - SPACE // 3
        x = max([left, *(slot.x + offset for slot, offset in self._passing_caption(frame))])
        caption = Area(x + SPACE // 2, y, width, height)
        return Frame(Area(left, top, right - left, bottom - top), caption)

    def _area(self, slot: Slot) -> Area:
        y = self._bands[slot.layer].middle - slot.height // 2
        return Area(slot.x - slot.left, y, slot.left + slot.right, slot.height)

    def _route(self, connector: Connector, chain: Sequence[Slot]) -> Route:
        start = self._area(chain[0])
        points = [(self._meets(chain[0], chain[1]), start.y + start.height)]
        for a, b in pairwise(chain):
            points.append((self._meets(a, b), self._bands[a.layer].bottom))
            points.append((self._meets(b, a), self._bands[b.layer].top))
        if connector.source == connector.target:
            label = chain[-1]
            (x, y), turn = points[-1], self._bands[label.layer].bottom
            back = [(x - SPACE * 2 // 3, y) for x, y in reversed(points)]
            path = f"{_path(points)}C{x} {turn} {back[0][0]} {turn} {back[0][0]} {y}{_lines(back)}"
        else:
            label = chain[-2]
            points.append((points[-1][0], self._area(chain[-1]).y))
            is_downward = chain[0] is self._graph.boxes[connector.source]
            path = _path(points if is_downward else points[::-1])
        return Route(path, connector.label and self._area(label))


def _variable(slot: Slot) -> Hashable:
    """A wall lies at the same place in all of its layers."""
    return (slot.frame, slot.wall) if slot.wall else slot


def _ports(box: Slot) -> Iterator[tuple[tuple[Slot, Slot], int]]:
    """For each neighbour of a box, how far from the box's middle their arrow meets the box."""
    for neighbours in (box.above, box.below):
        last = len(neighbours) - 1
        step = min(PORT_SPACE, 2 * (box.left - CORNER) / max(last, 1))
        for number, neighbour in enumerate(sorted(neighbours, key=lambda slot: slot.index)):
            yield (box, neighbour), round((number - last / 2) * step)


def _path(points: Sequence[Point]) -> str:
    return f"M{points[0][0]} {points[0][1]}{_lines(points)}"


def _lines(points: Sequence[Point]) -> str:
    """From the first point through the others. It is upright at each of them."""
    steps: list[str] = []
    for (x0, y0), (x1, y1) in pairwise(points):
        if x0 != x1:
            steps.append(f"C{x0} {(y0 + y1) // 2} {x1} {(y0 + y1) // 2} {x1} {y1}")
        elif steps and steps[-1].startswith("V"):
            steps[-1] = f"V{y1}"
        else:
            steps.append(f"V{y1}")
    return "".join(steps)
