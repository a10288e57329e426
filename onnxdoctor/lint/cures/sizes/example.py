"""What is known of the example that a model was traced with, from the numbers that it left."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from onnxdoctor.inference.axes import names_in, plain_symbol, shape_in
from onnxdoctor.inference.values import Value
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, evaluate, substitute, symbol, symbols_of

MAX_SIZE = 1 << 24
MAX_TRIED = 1024  # sizes, from the first at which a formula reaches its number


def by_name(dim: Dim) -> Dim:
    """With one symbol for each name. Inference makes another as it learns a size's bounds."""
    return substitute(dim, {size: symbol(size.name) for size in symbols_of([dim])})


def sizes_in(value: Value | None) -> list[Dim]:
    return [*map(by_name, shape_in(value))]


class Edit(NamedTuple):
    node: Node
    traced: Mapping[Dim, int]  # each formula that it puts in, and the number that was there
    apply: Callable[[Node, Draft, Axes], None]


@dataclass(frozen=True)
class TracedSizes:
    numbers: Mapping[Dim, int] = field(default_factory=dict)

    def adding(self, more: Mapping[Dim, int]) -> TracedSizes | None:
        """None if no example can have had all of these."""
        if any(self.numbers.get(dim, number) != number for dim, number in more.items()):
            return None
        both = TracedSizes({**self.numbers, **more})
        single = {
            name for dim in both.numbers if len(names := names_in([dim])) == 1 for name in names
        }
        return both if both.sizes.keys() >= single and both._fits(both.sizes) else None

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Sizes at which every formula gives its number, as far as they follow one at a time."""
        found = {s.name: n for dim, n in self.numbers.items() if (s := plain_symbol(dim))}
        for dim in self.numbers:
            if len(unknown := names_in([dim]) - found.keys()) == 1:
                (name,) = unknown
                first = _reaching(dim, self.numbers[dim], name, found)
                tried = (found | {name: size} for size in range(first, first + MAX_TRIED))
                found = next(filter(self._fits, tried), found)
        return found

    def _fits(self, sizes: Mapping[str, int]) -> bool:
        known = (dim for dim in self.numbers if names_in([dim]) <= sizes.keys())
        return all(evaluate(dim, sizes) == self.numbers[dim] for dim in known)


def _reaching(dim: Dim, number: int, name: str, known: Mapping[str, int]) -> int:
    """A size of a tensor grows with those of the inputs."""
    sizes = range(1, MAX_SIZE)
    return 1 + bisect_left(sizes, number, key=lambda size: evaluate(dim, {**known, name: size}))
