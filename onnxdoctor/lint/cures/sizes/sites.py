"""A number that makes no shape wrong, and that may yet have come from the example's sizes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from onnxdoctor.lint.cures.sizes.example import Edit, place_of
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, render

MIN_LAYERS = 4  # so many places that are alike are taken for one line of a layer that is repeated


class Site(NamedTuple):
    node: Node
    slot: Hashable  # tells it from the node's other numbers
    what: str  # as in "the end 6"
    options: Mapping[str, Edit]  # by what they put in its place
    kin: Hashable = None  # sites that share one come from the same expression of the source

    @property
    def key(self) -> Hashable:
        """The same in the next form of the model."""
        return self.node.first_output, self.slot

    @property
    def place(self) -> str:
        return place_of(self.what, self.node)

    @property
    def doubt(self) -> str:
        return f"{self.place} may be {' or '.join(self.options)}"

    def twins(self, sites: Iterable[Site]) -> list[Site]:
        """Itself, and the others that must be read as it is."""
        alike = [site for site in sites if site.options.keys() == self.options.keys()]
        layers = [
            site
            for site in alike
            if (site.node.op_type, site.slot, site.what)
            == (self.node.op_type, self.slot, self.what)
        ]
        chosen = layers if len(layers) >= MIN_LAYERS else [self]
        keys, kins = {site.key for site in chosen}, {site.kin for site in chosen} - {None}
        return [site for site in alike if site.key in keys or site.kin in kins]


def options(
    node: Node,
    number: int,
    dims: Sequence[Dim],
    put: Callable[[Dim], Callable[[Node, Draft, Axes], None]],
) -> dict[str, Edit]:
    """`dims` are formulas of the number without its sign."""
    sign = 1 if number > 0 else -1
    return {
        render(dim) if sign > 0 else f"-({render(dim)})": Edit(
            node, {dim: abs(number)}, put(sign * dim)
        )
        for dim in dims
    }
