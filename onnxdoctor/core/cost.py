"""What a model costs to store and to run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.support.records import Count, Hidden, Omitted, exported
from onnxdoctor.support.wording import byte_size, magnitude

# The figures of a cost, by their names in JSON, each with its name for a reader.
FIGURES = {
    "parameters": "parameters",
    "weight_bytes": "weights",
    "macs": "MACs",
    "peak_activation_bytes": "peak activations",
    "cache_bytes_per_token": "KV cache per token",
}

PartialFigure = Literal["macs", "peak_activation_bytes"]  # those that a node can leave uncounted


def spelled(figure: str, number: int) -> str:
    return byte_size(number) if "bytes" in figure else magnitude(number)


class Amount(NamedTuple):
    counted: int | str  # a number, or a formula in the model's dimensions
    example: int  # the value of `counted` at `ModelCost.example_sizes`
    is_whole: bool = True  # false if something could not be counted, so the total is larger
    sizes: tuple[str, ...] = ()  # the names of the sizes in the formula
    bounds: tuple[int, int | None] = (0, None)  # of the total, at any sizes

    @property
    def total(self) -> int | str | None:
        return self.counted if self.is_whole else None


class Portion(NamedTuple):
    """The cost of a module or of an operator. A weight belongs to the first node that reads it."""

    name: str
    """The operator, or the module with repeated layers folded, as in `layer.{0..5}.attention`."""
    parameters: int
    """The number of its parameters."""
    weight_bytes: int
    """The bytes of its weights."""
    macs: int | str
    """Its multiply-accumulates, as a number or a formula in the model's sizes."""
    example_macs: int
    """Its multiply-accumulates at the example sizes."""


class Uncounted(NamedTuple):
    """A reason why a figure could not be counted in full."""

    figure: PartialFigure
    """The figure that is incomplete."""
    reason: str
    """Why the nodes could not be counted."""
    location: Location
    """The first node that was left out for this reason."""
    nodes: Count
    """How many nodes were left out for this reason."""


class ExampleCost(NamedTuple):
    """Typical sizes for the dimensions that are not pinned, and each figure at those sizes."""

    sizes: dict[str, int]
    """The size that was taken for each dimension that is not pinned."""
    parameters: int
    """The number of parameters."""
    weight_bytes: int
    """The bytes of the weights."""
    macs: int
    """The multiply-accumulates that could be counted."""
    peak_activation_bytes: int
    """The bytes of the activations at their peak, as far as they could be counted."""
    cache_bytes_per_token: Omitted[int | None] = None
    """The bytes that one token adds to the KV cache; absent without such a cache."""


@dataclass(frozen=True, kw_only=True)
class ModelCost:
    """What a model costs to store and to run. A figure is a number, a formula in the model's sizes,
    or null if not all of it could be counted."""

    figures: Hidden[
        dict[str, Amount]
    ]  # by the names in FIGURES; a model with no cache lacks the last
    weight_bytes_by_type: dict[str, int]
    """The bytes of the weights of each element type, the largest first."""
    example_sizes: Hidden[dict[str, int]]  # for the sizes that are not pinned
    peak_at: Location | None = None
    """The node at which the activations peak, at the example sizes."""
    modules: tuple[Portion, ...] = ()
    """The cost of each module, the most work first."""
    operators: tuple[Portion, ...] = ()
    """The cost of each operator, the most work first."""
    uncounted: tuple[Uncounted, ...] = ()
    """Each reason why a figure is null, with its first node."""
    notes: tuple[str, ...] = ()
    """What was assumed in counting."""

    def total(self, figure: str) -> int | str | None:
        return self.figures[figure].total if figure in self.figures else None

    @exported
    def parameters(self) -> int:
        """The elements of the stored floats and quantised integers, without scalars, scales, zero
        points, indices and shapes."""
        return self.figures["parameters"].example

    @exported
    def weight_bytes(self) -> int:
        """The bytes of every initializer and Constant, and of classical models' attributes."""
        return self.figures["weight_bytes"].example

    @exported
    def macs(self) -> int | str | None:
        """The products in matrix multiplications, convolutions and what is made of them, in any
        precision; not biases or elementwise work."""
        return self.total("macs")

    @exported
    def peak_activation_bytes(self) -> int | str | None:
        """The most bytes that inputs and computed values hold at once."""
        return self.total("peak_activation_bytes")

    @exported
    def cache_bytes_per_token(self) -> int | str | None:
        """What one more token of one sequence adds to the KV cache; null without such a cache."""
        return self.total("cache_bytes_per_token")

    @exported
    def at_least(self) -> dict[str, int | str]:
        """For each figure that is null, the part that could be counted."""
        return {name: a.counted for name, a in self.figures.items() if not a.is_whole}

    @exported
    def example(self) -> ExampleCost:
        """Every figure as a number, at typical sizes."""
        numbers = {name: amount.example for name, amount in self.figures.items()}
        return ExampleCost(self.example_sizes, **numbers)
