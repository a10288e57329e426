"""Sorts a graph into layers, and orders each layer so that few arrows cross.

Boxes lie in the even layers and labels in the odd ones. An arrow has a slot in every layer that it
passes, and a frame has two walls in every layer that it spans. So nothing that keeps its place in
the order can cover anything else.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from random import Random
from statistics import fmean
from typing import NamedTuple

from onnxdoctor.report.html.spacing import Gap, positions

ATTEMPTS = 12  # at an order without crossings, each from another start
SWEEPS = 2  # down and up again, in one attempt


class Shape(NamedTuple):
    width: int
    height: int
    frame: int | None = None  # the number of the frame that it lies in


class Connector(NamedTuple):
    source: int
    target: int
    label: Shape | None = None
    is_straight: bool = False  # it is the last to be bent
    is_backward: bool = False  # it points up, as a value does that a loop carries round


@dataclass(eq=False)
class Slot:
    """The room that a box, an arrow or the wall of a frame takes in one layer."""

    layer: int
    frame: int | None
    left: int = 0  # how far it reaches from `x`
    right: int = 0
    height: int = 0
    wall: int = 0  # -1 for a frame's left wall, and 1 for its right one
    above: list[Slot] = field(default_factory=list)
    below: list[Slot] = field(default_factory=list)
    index: int = 0  # in its layer
    x: int = 0


class Layering(NamedTuple):
    layers: list[list[Slot]]  # each from left to right
    boxes: list[Slot]
    chains: list[list[Slot]]  # of each connector, from the top down; its label is in the last odd
    spans: dict[int, range]  # the layers of each frame


def layered(shapes: Sequence[Shape], connectors: Sequence[Connector]) -> Layering:
    ends = _downward(connectors)
    ranks = _ranks(shapes, ends)
    boxes = [
        Slot(2 * rank, frame, width // 2, width - width // 2, height)
        for rank, (width, height, frame) in zip(ranks, shapes, strict=True)
    ]
    spans = {}
    for frame in sorted({box.frame for box in boxes if box.frame is not None}):
        held = [box.layer for box in boxes if box.frame == frame]
        spans[frame] = range(min(held), max(held) + 1)
    chains = [
        _chain(boxes[upper], boxes[lower], connector.label, spans)
        for (upper, lower), connector in zip(ends, connectors, strict=True)
    ]
    walls = [
        [Slot(layer, frame, wall=side) for layer in span]
        for frame, span in spans.items()
        for side in (-1, 1)
    ]
    for line in (*chains, *walls):
        for upper, lower in pairwise(line):
            upper.below.append(lower)
            lower.above.append(upper)
    slots = dict.fromkeys(slot for line in (*chains, boxes, *walls) for slot in line)
    layers: list[list[Slot]] = [[] for _ in range(max(slot.layer for slot in slots) + 1)]
    for slot in slots:
        layers[slot.layer].append(slot)
    return Layering(_untangled(layers, [*spans]), boxes, chains, spans)


def _downward(connectors: Sequence[Connector]) -> list[tuple[int, int]]:
    """The upper and the lower end of each connector. One that would close a cycle is turned."""
    beneath: defaultdict[int, set[int]] = defaultdict(set)
    ends = []
    for source, target, _, _, is_backward in connectors:
        upper, lower = (target, source) if is_backward else (source, target)
        if upper in beneath[lower]:
            upper, lower = lower, upper
        gained = {lower, *beneath[lower]}
        for box in (upper, *(box for box, others in beneath.items() if upper in others)):
            beneath[box] |= gained
        ends.append((upper, lower))
    return ends


def _ranks(shapes: Sequence[Shape], ends: Sequence[tuple[int, int]]) -> list[int]:
    """The row of each box, such that arrows are short and frames are low."""
    gaps = [Gap(upper, lower, 1, weight=2) for upper, lower in ends if upper != lower]
    for box, (_, _, frame) in enumerate(shapes):
        gaps += [Gap((frame, "top"), box, 0), Gap(box, (frame, "bottom"), 0)]
    for frame in dict.fromkeys(shape.frame for shape in shapes):
        gaps.append(Gap((frame, "top"), (frame, "bottom"), 0, weight=1))
    found = positions(gaps)
    rows = sorted({found[box] for box in range(len(shapes))})
    return [rows.index(found[box]) for box in range(len(shapes))]


def _chain(upper: Slot, lower: Slot, label: Shape | None, spans: dict[int, range]) -> list[Slot]:
    """An arrow stays inside the frames of its ends for as long as they reach."""

    def slot(layer: int) -> Slot:
        frames = (end.frame for end in (lower, upper) if end.frame is not None)
        return Slot(layer, next((frame for frame in frames if layer in spans[frame]), None))

    between = [*map(slot, range(upper.layer + 1, max(lower.layer, upper.layer + 2)))]
    if label:
        between[-1].right, between[-1].height = label.width, label.height
    return [upper, *between] if upper is lower else [upper, *between, lower]


def _untangled(layers: list[list[Slot]], frames: list[int]) -> list[list[Slot]]:
    best, fewest = layers, None
    for order in _orders(layers, frames):
        crossings = sum(map(_crossings, order))
        if fewest is None or crossings < fewest:
            best, fewest = [layer[:] for layer in order], crossings
        if not crossings:
            break
    for layer in best:
        _number(layer)
    return best


def _orders(layers: list[list[Slot]], frames: list[int]) -> Iterator[list[list[Slot]]]:
    """Reorders the layers in place, again and again. The first start is the order given."""
    random = Random(0)
    for _ in range(ATTEMPTS):
        for layer in layers:
            _number(layer)
        for is_downward in (True, False) * SWEEPS:
            for layer in layers if is_downward else reversed(layers):
                _sort(layer, frames, is_downward=is_downward)
            yield layers
        random.shuffle(frames)
        for layer in layers:
            random.shuffle(layer)


def _sort(layer: list[Slot], frames: Sequence[int], *, is_downward: bool) -> None:
    """By the mean place of each slot's neighbours in the layer that was sorted just before.

    What a frame holds stays together, and frames have the same order in every layer.
    """
    wish: dict[Slot, float] = {}
    previous = -1.0
    for slot in layer:  # one without neighbours stays beside the slot on its left
        neighbours = slot.above if is_downward else slot.below
        wish[slot] = previous = fmean([n.index for n in neighbours]) if neighbours else previous
    groups: defaultdict[Slot | int, list[Slot]] = defaultdict(list)
    for slot in sorted(layer, key=lambda slot: (slot.wall, wish[slot])):
        groups[slot if slot.frame is None else slot.frame].append(slot)
    present = (frame for frame in frames if frame in groups)
    units = sorted(groups, key=lambda unit: fmean([wish[slot] for slot in groups[unit]]))
    layer[:] = [
        s for unit in units for s in groups[next(present) if isinstance(unit, int) else unit]
    ]
    _number(layer)


def _number(layer: Sequence[Slot]) -> None:
    for index, slot in enumerate(layer):
        slot.index = index


def _crossings(layer: Sequence[Slot]) -> int:
    """Of the lines from this layer to the next."""
    lines = [(slot.index, lower.index) for slot in layer for lower in slot.below]
    return sum(a < b and c > d for (a, c), (b, d) in combinations(lines, 2))
