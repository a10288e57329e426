"""What is known of the example that a model was traced with, from the numbers that it left."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from onnxdoctor.inference.axes import names_in, plain_symbol, shape_in
from onnxdoctor.inference.values import Value
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, evaluate, substitute, symbol, symbols_of

MAX_SIZE = 1 << 24
MAX_TRIED = 1024  # sizes, from the first at which a formula reaches its number
MAX_STRIDE, MAX_VALUES = 64, 4


def by_name(dim: Dim) -> Dim:
    """With one symbol for each name. Inference makes another as it learns a size's bounds."""
    return substitute(dim, {size: symbol(size.name) for size in symbols_of([dim])})


def sizes_in(value: Value | None) -> list[Dim]:
    return [*map(by_name, shape_in(value))]


def place_of(what: str, node: Node) -> str:
    """The same in each form of the model, which a node's number is not."""
    known_by = f"`{node.name}`" if node.name else f"(→ `{node.first_output}`)"
    return f"{what} of {node.op_type} {known_by}"


class Edit(NamedTuple):
    node: Node
    traced: Mapping[Dim, int]  # each formula that it puts in, and the number that was there
    apply: Callable[[Node, Draft, Axes], None]
    # Where shapes alone may not tell it from the other edits of this place: the place, and what
    # it puts there. Without one, the first edit after which all sizes fit is the right one.
    choice: tuple[str, str] | None = None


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

    @cached_property
    def instances(self) -> list[dict[str, int]]:
        """The sizes that it may have had: a stride hides the rest of a division."""
        found = [self.sizes]
        for name, least in self.sizes.items():
            if symbol(name) not in self.numbers:
                others = (
                    self.sizes | {name: size} for size in range(least + 1, least + MAX_STRIDE)
                )
                found += [*takewhile(self._fits, others)]
        return found

    def values_of(self, dim: Dim) -> list[int]:
        """What a formula may have been: all of a few numbers, and the ends of a longer range."""
        if not names_in([dim]) <= self.sizes.keys():
            return []
        found = sorted({evaluate(dim, sizes) for sizes in self.instances})
        return found if len(found) <= MAX_VALUES else [found[0], found[-1]]

    def _fits(self, sizes: Mapping[str, int]) -> bool:
        known = (dim for dim in self.numbers if names_in([dim]) <= sizes.keys())
        return all(evaluate(dim, sizes) == self.numbers[dim] for dim in known)


def _reaching(dim: Dim, number: int, name: str, known: Mapping[str, int]) -> int:
    """A size of a tensor grows with those of the inputs."""
    sizes = range(1, MAX_SIZE)
    return 1 + bisect_left(sizes, number, key=lambda size: evaluate(dim, {**known, name: size}))
