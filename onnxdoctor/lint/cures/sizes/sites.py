"""Describes a number that makes no shape wrong, but may still come from the example's sizes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from onnxdoctor.lint.cures.sizes.example import Edit, place_of
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, render

MIN_LAYERS = 4  # this many identical sites are taken for one line of source in a repeated layer


class Site(NamedTuple):
    """One such number at a node, with an edit for each formula that it may stand for."""

    node: Node
    slot: Hashable  # tells this number from the node's other numbers
    what: str  # the number in words, as in "the end 6"
    options: Mapping[str, Edit]  # the edits, by the text of their formula
    kin: Hashable = None  # sites with the same `kin` come from one expression in the source

    @property
    def key(self) -> Hashable:
        """A key that identifies the site even after the model has been edited."""
        return self.node.first_output, self.slot

    @property
    def place(self) -> str:
        return place_of(self.what, self.node)

    @property
    def doubt(self) -> str:
        return f"{self.place} may be {' or '.join(self.options)}"

    def twins(self, sites: Iterable[Site]) -> list[Site]:
        """Returns this site and the others that must be given the same formula."""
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
    """Returns an edit for each formula, by its text. `dims` are formulas for `abs(number)`."""
    sign = 1 if number > 0 else -1
    return {
        render(dim) if sign > 0 else f"-({render(dim)})": Edit(
            node, {dim: abs(number)}, put(sign * dim)
        )
        for dim in dims
    }
