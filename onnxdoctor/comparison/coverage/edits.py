"""What a comparison is told of how two models differ, and the numbers that follow from it."""

from collections.abc import Iterable, Iterator
from math import isfinite
from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import elements_in, shape_in
from onnxdoctor.model.graph import Node


class Edited(NamedTuple):
    """On each side, the nodes that the other lacks, or has with other settings or operands."""

    nodes: tuple[frozenset[Node], frozenset[Node]] = (frozenset(), frozenset())
    places: tuple[int, ...] = ()  # the indices at which weights changed most
    # Where all that changed is the numbers in one place, its name. If no bit of any output shows
    # such a change, the inputs have not reached it.
    lone: str | None = None

    def __bool__(self) -> bool:
        return any(self.nodes)


def changed_numbers(edited: Edited, a: Analysis, b: Analysis) -> list[float]:
    """The numbers that the edited nodes have on one side only, the smallest first."""
    ours, theirs = ({*numbers_of(*side)} for side in zip(edited.nodes, (a, b), strict=True))
    return sorted(ours ^ theirs, key=lambda number: (abs(number), number))


def numbers_of(nodes: Iterable[Node], analysis: Analysis) -> Iterator[float]:
    """In their attributes and small constants, and the sizes of their weights."""
    for node in nodes:
        found: list[object] = []
        for value in (analysis.value(node.graph, name) for name in node.inputs if name):
            if value and not value.from_data:
                found += elements_in(value) or shape_in(value)
        for setting in (node.setting(attribute.name) for attribute in node.attributes):
            found += setting if isinstance(setting, list | tuple) else [setting]
        yield from (n for n in found if isinstance(n, int | float) and isfinite(n))
