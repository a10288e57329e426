"""What a model costs to store and to run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.support.wording import byte_size, magnitude

# The figures of a cost, by their names in JSON, each with its name for a reader.
FIGURES = {
    "parameters": "parameters",
    "weight_bytes": "weights",
    "macs": "MACs",
    "peak_activation_bytes": "peak activations",
    "cache_bytes_per_token": "KV cache per token",
}


def spelled(figure: str, number: int) -> str:
    return byte_size(number) if "bytes" in figure else magnitude(number)


class Amount(NamedTuple):
    counted: int | str  # a number, or a formula in the model's dimensions
    example: int  # the same at `ModelCost.example_sizes`
    is_whole: bool = True  # or else something could not be counted, and there is more
    sizes: tuple[str, ...] = ()  # that the formula has
    bounds: tuple[int, int | None] = (0, None)  # of the total, whatever those are

    @property
    def total(self) -> int | str | None:
        return self.counted if self.is_whole else None


class Portion(NamedTuple):
    """The cost of a module or of an operator. A weight belongs to the first node that reads it."""

    name: str  # with repeated layers folded, as in `encoder.layer.{0..5}.attention`
    parameters: int
    weight_bytes: int
    macs: int | str
    example_macs: int  # the same at the example sizes


class Uncounted(NamedTuple):
    figure: str
    reason: str
    location: Location  # of the first node
    nodes: int

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"location": self.location.to_json()}


@dataclass(frozen=True, kw_only=True)
class ModelCost:
    figures: dict[str, Amount]  # by the names in FIGURES; a model with no cache lacks the last
    weight_bytes_by_type: dict[str, int]  # the largest first
    example_sizes: dict[str, int]  # for the sizes that are not pinned
    peak_at: Location | None = None  # at the example sizes
    modules: tuple[Portion, ...] = ()  # the most work first, as with operators
    operators: tuple[Portion, ...] = ()
    uncounted: tuple[Uncounted, ...] = ()
    notes: tuple[str, ...] = ()

    def total(self, figure: str) -> int | str | None:
        return self.figures[figure].total if figure in self.figures else None

    @property
    def parameters(self) -> int:
        return self.figures["parameters"].example

    @property
    def weight_bytes(self) -> int:
        return self.figures["weight_bytes"].example

    @property
    def macs(self) -> int | str | None:
        return self.total("macs")

    @property
    def peak_activation_bytes(self) -> int | str | None:
        return self.total("peak_activation_bytes")

    @property
    def cache_bytes_per_token(self) -> int | str | None:
        return self.total("cache_bytes_per_token")

    def to_json(self) -> dict[str, Any]:
        figures = self.figures.items()
        return {figure: self.total(figure) for figure in FIGURES} | {
            "at_least": {name: amount.counted for name, amount in figures if not amount.is_whole},
            "example": {"sizes": self.example_sizes} | {name: a.example for name, a in figures},
            "weight_bytes_by_type": self.weight_bytes_by_type,
            "peak_at": self.peak_at and self.peak_at.to_json(),
            "modules": [portion._asdict() for portion in self.modules],
            "operators": [portion._asdict() for portion in self.operators],
            "uncounted": [entry.to_json() for entry in self.uncounted],
            "notes": list(self.notes),
        }
