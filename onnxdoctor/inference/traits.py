"""What is known of an operator besides its shapes. Each is declared in its `@op`."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from onnxdoctor.inference.facts import Fact, Tensor


class Traits(NamedTuple):
    moves: Container[int] = ()  # the operands whose elements it passes on unchanged
    views: bool = False  # its result is its first operand's memory, under another shape
    fills: bool = False  # it repeats a given element
    elementwise: bool = False  # each result comes from the operands' elements in its place
    adds: bool = False
    multiplies: bool = False  # or divides
    compares: bool = False  # it takes an operand as a limit, or chooses between them
    chooses: bool = False  # it picks elements or their places, so a near tie can change much
    filters: bool = False  # it keeps what passes a test, so data decides how many
    reads_neighbours: bool = False  # along an axis, as a window or a shift does
    reads_shape_only: bool = False
    sized_by_values: bool = False  # elements that are floats can decide a shape
    random: bool | Callable[[Sequence[Fact | None]], bool] = False  # always, or on such operands

    @property
    def rearranges(self) -> bool:
        """Whether it computes no new element."""
        return bool(self.moves) or self.fills

    def is_random(self, operands: Sequence[Fact | None]) -> bool:
        return self.random(operands) if callable(self.random) else self.random


NONE = Traits()
EVERY = range(1 << 31)  # operand
MOVES = Traits(moves=(0,))
VIEWS = Traits(moves=(0,), views=True)
MERGES = Traits(moves=EVERY)
ELEMENTWISE = Traits(elementwise=True)
ADDS = Traits(elementwise=True, adds=True)
MULTIPLIES = Traits(multiplies=True)
FILTERS = Traits(chooses=True, filters=True, sized_by_values=True)
READS_NEIGHBOURS = Traits(reads_neighbours=True)
CONVOLVES = Traits(multiplies=True, reads_neighbours=True)
READS_SHAPE = Traits(reads_shape_only=True)
SIZED_BY_VALUES = Traits(sized_by_values=True)
RANDOM = Traits(random=True)


def dropping(ratio: int, training: int) -> Traits:
    """For a dropout with these operands, which is random unless either is known to be 0."""

    def is_random(operands: Sequence[Fact | None]) -> bool:
        share, switch = (operands[at] if at < len(operands) else None for at in (ratio, training))
        is_off = (isinstance(f, Tensor) and f.elements == (0,) for f in (share, switch))
        return switch is not None and not any(is_off)

    return Traits(elementwise=True, random=is_random)
