"""What `infer` gives for one model."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from onnxdoctor.core.cost import ModelCost
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.valuetypes import Size, ValueType
from onnxdoctor.support.records import Count, Hidden, Omitted, exported


class Constraint(NamedTuple):
    """What a model needs of its inputs' sizes."""

    expr: str
    """A Python condition on the input sizes that holds in every successful run."""
    location: Location
    """The node that needs the condition."""


class SizeOrigin(NamedTuple):
    """A place where sizes became unknown or came to depend on data."""

    location: Location
    """The node or the value where it happened."""
    reason: str
    """Why the size is not known."""
    size: str | None
    """The fresh name of a size that depends on data."""
    bounds: tuple[int | None, int | None]
    """The least and the greatest that the size can be, each null if unknown."""
    values: Count
    """How many values have the size in their shape."""


class TypeStep(NamedTuple):
    """One value in the chain that leads to a type."""

    value: str
    """The name of the value."""
    type: str
    """The value's type as text."""
    made_by: str
    """Where the value comes from, in words."""
    repeats: Count = 0
    """How many nodes after this one keep the same type."""


class Explanation(NamedTuple):
    """How a value came by its type."""

    value: Hidden[str]
    steps: tuple[TypeStep, ...]
    """The values from the start of the chain to the value itself."""
    origins: tuple[SizeOrigin, ...]
    """Where the value's sizes became unknown or came to depend on data."""


class Assumptions(NamedTuple):
    """What inference took from the model without proof."""

    defaults: tuple[str, ...]
    """The inputs whose default value was used."""
    declared: tuple[str, ...]
    """The values whose declared type was used."""


@dataclass(frozen=True, kw_only=True)
class InferResult(ModelResult):
    """What `infer` gives for one model."""

    values: dict[str, ValueType | None] = field(default_factory=dict)
    """The type of each value of the main graph, or null where nothing is known."""
    subgraphs: dict[str, dict[str, ValueType | None]] = field(default_factory=dict)
    """The types of the values of each subgraph, by the subgraph's path."""
    constraints: tuple[Constraint, ...] = ()
    """The conditions on the input sizes that hold in every successful run."""
    inputs: Hidden[tuple[str, ...]] = ()
    outputs: Hidden[tuple[str, ...]] = ()
    makers: Hidden[dict[str, Location]] = field(default_factory=dict)  # each value's node
    sized_by_data: Hidden[frozenset[Size]] = frozenset()  # the sizes that depend on data
    origins: tuple[SizeOrigin, ...] = ()
    """Where sizes became unknown or came to depend on data."""
    defaults: Hidden[tuple[str, ...]] = ()  # the inputs whose default was used
    declared: Hidden[tuple[str, ...]] = ()  # the values whose declared type was used
    explanations: Hidden[tuple[Explanation, ...]] = ()
    cost: Omitted[ModelCost | None] = None
    """With `--cost`, the model's parameters, work and memory."""

    @exported
    def assumed(self) -> Assumptions:
        """The defaults and the declared types that inference used."""
        return Assumptions(self.defaults, self.declared)

    @exported
    def why(self) -> dict[str, Explanation]:
        """For each value that `--why` names, how it came by its type."""
        return {explanation.value: explanation for explanation in self.explanations}
