"""Works out, from a graph's numbers, the sizes of the example that it was traced with."""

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

MAX_SIZE = 1 << 24  # the largest size that an example is assumed to have had
MAX_TRIED = 1024  # how many sizes are tried, from the first at which a formula reaches its number
MAX_STRIDE = 64  # the most consecutive sizes that are considered for one rounded-down number
MAX_VALUES = 4  # the most possible values of a formula that are listed one by one


def by_name(dim: Dim) -> Dim:
    """Returns a size with one plain symbol for each name, so that equal sizes compare equal.

    Inference makes a new symbol whenever it learns a size's bounds.
    """
    return substitute(dim, {size: symbol(size.name) for size in symbols_of([dim])})


def sizes_in(value: Value | None) -> list[Dim]:
    return [*map(by_name, shape_in(value))]


def place_of(what: str, node: Node) -> str:
    """Describes a number's place in words that survive edits, which a node's index would not."""
    known_by = f"`{node.name}`" if node.name else f"(→ `{node.first_output}`)"
    return f"{what} of {node.op_type} {known_by}"


class Edit(NamedTuple):
    """A change that replaces traced numbers at one node by formulas."""

    node: Node
    traced: Mapping[Dim, int]  # each formula that it puts in, with the number that it replaces
    apply: Callable[[Node, Draft, Axes], None]
    # The place and the new formula in words, if shapes alone may not tell this edit from the others
    # for the place. Without it, the first edit after which all sizes fit is taken as right.
    choice: tuple[str, str] | None = None


@dataclass(frozen=True)
class TracedSizes:
    """What is known of the example's sizes: formulas, each with the number that it gave."""

    numbers: Mapping[Dim, int] = field(default_factory=dict)

    def adding(self, more: Mapping[Dim, int]) -> TracedSizes | None:
        """Returns these facts together with `more`, or None if no example can satisfy them all."""
        if any(self.numbers.get(dim, number) != number for dim, number in more.items()):
            return None
        both = TracedSizes({**self.numbers, **more})
        single = {
            name for dim in both.numbers if len(names := names_in([dim])) == 1 for name in names
        }
        return both if both.sizes.keys() >= single and both._fits(both.sizes) else None

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The sizes at which every formula gives its number, solved for one unknown at a time."""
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
        """The sets of sizes that the example may have had.

        There can be several, since a formula such as `n // 4` hides the remainder.
        """
        found = [self.sizes]
        for name, least in self.sizes.items():
            if symbol(name) not in self.numbers:
                others = (
                    self.sizes | {name: size} for size in range(least + 1, least + MAX_STRIDE)
                )
                found += [*takewhile(self._fits, others)]
        return found

    def values_of(self, dim: Dim) -> list[int]:
        """Returns the values that a formula may have had in the example, or [] if that is unknown.

        Of more than MAX_VALUES, only the least and the greatest are returned.
        """
        if not names_in([dim]) <= self.sizes.keys():
            return []
        found = sorted({evaluate(dim, sizes) for sizes in self.instances})
        return found if len(found) <= MAX_VALUES else [found[0], found[-1]]

    def _fits(self, sizes: Mapping[str, int]) -> bool:
        known = (dim for dim in self.numbers if names_in([dim]) <= sizes.keys())
        return all(evaluate(dim, sizes) == self.numbers[dim] for dim in known)


def _reaching(dim: Dim, number: int, name: str, known: Mapping[str, int]) -> int:
    """Returns the least value of the size `name` at which a formula reaches `number`.

    Bisection works because a tensor's size grows with the sizes of the inputs.
    """
    sizes = range(1, MAX_SIZE)
    return 1 + bisect_left(sizes, number, key=lambda size: evaluate(dim, {**known, name: size}))
