"""What `infer` gives for one model."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from onnxdoctor.core.cost import ModelCost
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.valuetypes import Size, ValueType, type_json


class Constraint(NamedTuple):
    expr: str  # a Python condition on input sizes that holds in every successful run
    location: Location


class SizeOrigin(NamedTuple):
    """A place where sizes became unknown or came to depend on data."""

    location: Location
    reason: str
    size: str | None  # the fresh name, for a size that depends on data
    bounds: tuple[int | None, int | None]
    values: int  # how many carry it

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"location": self.location.to_json(), "bounds": list(self.bounds)}


class TypeStep(NamedTuple):
    value: str
    type: str
    made_by: str
    repeats: int = 0  # the nodes after it that keep this type


class Explanation(NamedTuple):
    """How a value came by its type, from the start of the chain to the value itself."""

    value: str
    steps: tuple[TypeStep, ...]
    origins: tuple[SizeOrigin, ...]


@dataclass(frozen=True, kw_only=True)
class InferResult(ModelResult):
    values: dict[str, ValueType | None] = field(default_factory=dict)
    subgraphs: dict[str, dict[str, ValueType | None]] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    makers: dict[str, Location] = field(default_factory=dict)  # of each node output in `values`
    sized_by_data: frozenset[Size] = frozenset()  # the sizes in those types that depend on data
    origins: tuple[SizeOrigin, ...] = ()
    defaults: tuple[str, ...] = ()  # the inputs whose default was used
    declared: tuple[str, ...] = ()  # the values whose declared type was used
    explanations: tuple[Explanation, ...] = ()
    cost: ModelCost | None = None  # if it was asked for

    def to_json(self) -> dict[str, Any]:
        def types(values: dict[str, ValueType | None]) -> dict[str, Any]:
            return {name: type_json(described) for name, described in values.items()}

        cost = {"cost": self.cost.to_json()} if self.cost else {}
        return super().to_json() | {
            "values": types(self.values),
            "subgraphs": {path: types(values) for path, values in self.subgraphs.items()},
            "constraints": [{"expr": e, "location": at.to_json()} for e, at in self.constraints],
            "origins": [origin.to_json() for origin in self.origins],
            "assumed": {"defaults": list(self.defaults), "declared": list(self.declared)},
            "why": {
                why.value: {
                    "steps": [step._asdict() for step in why.steps],
                    "origins": [origin.to_json() for origin in why.origins],
                }
                for why in self.explanations
            },
            **cost,
        }
