"""The edits between two models, and the numbers in them that suggest inputs to try."""

from collections.abc import Iterable, Iterator
from math import isfinite
from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import elements_in, shape_in
from onnxdoctor.model.graph import Node


class Edited(NamedTuple):
    """How two models differ.

    `nodes` has, for each model, the nodes that the other model lacks, or has with different
    attributes or operands.
    """

    nodes: tuple[frozenset[Node], frozenset[Node]] = (frozenset(), frozenset())
    places: tuple[int, ...] = ()  # the indices at which weights changed most
    # If the only change is to the numbers of one weight or one node, the name of that place. When
    # the outputs are identical bit for bit despite such a change, the inputs have not reached it.
    lone: str | None = None

    def __bool__(self) -> bool:
        return any(self.nodes)


def changed_numbers(edited: Edited, a: Analysis, b: Analysis) -> list[float]:
    """Returns the numbers that only one model's edited nodes have, the nearest to 0 first."""
    ours, theirs = ({*numbers_of(*side)} for side in zip(edited.nodes, (a, b), strict=True))
    return sorted(ours ^ theirs, key=lambda number: (abs(number), number))


def numbers_of(nodes: Iterable[Node], analysis: Analysis) -> Iterator[float]:
    """Yields the numbers in the nodes' attributes and small constants, and their weights' sizes."""
    for node in nodes:
        found: list[object] = []
        for value in (analysis.value(node.graph, name) for name in node.inputs if name):
            if value and not value.from_data:
                found += elements_in(value) or shape_in(value)
        for setting in (node.setting(attribute.name) for attribute in node.attributes):
            found += setting if isinstance(setting, list | tuple) else [setting]
        yield from (n for n in found if isinstance(n, int | float) and isfinite(n))
