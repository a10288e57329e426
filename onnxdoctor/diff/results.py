"""What `diff` gives. Plain data, with no tie to the models."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from onnxdoctor.core.comparison import Comparison, Coverage, agree
from onnxdoctor.core.cost import ModelCost
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.measures import TaskMeasures
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.settings import Gates
from onnxdoctor.core.speed import Speed
from onnxdoctor.core.valuetypes import ValueType, type_json
from onnxdoctor.support.wording import json_number

OUTPUTS = "outputs"  # what `--fail-on` calls a difference in results


class Level(StrEnum):
    INTERFACE = "interface"
    STRUCTURE = "structure"
    WEIGHTS = "weights"
    NAMES = "names"
    METADATA = "metadata"


def _place(location: Location | None) -> dict[str, Any] | None:
    return None if location is None else location.to_json()


class Drift(NamedTuple):
    """How far the elements of a weight moved."""

    elements: int
    changed: int
    largest: float
    position: tuple[int, ...]  # of the largest change

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "largest": json_number(self.largest),
            "position": list(self.position),
        }


class Change(NamedTuple):
    level: Level
    a: Location | None
    b: Location | None
    message: str
    pattern: str  # the change without its names: a repeated edit has one pattern
    breaking: bool | None = None  # at the interface: whether existing callers break
    drift: Drift | None = None
    nodes: tuple[tuple[Location, ...], tuple[Location, ...]] | None = None  # all of a rewrite

    @property
    def kind(self) -> str:
        return "added" if self.a is None else "removed" if self.b is None else "changed"

    def to_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "level": self.level.value,
            "kind": self.kind,
            "a": _place(self.a),
            "b": _place(self.b),
            "message": self.message,
            "pattern": self.pattern,
        }
        if self.breaking is not None:
            found["breaking"] = self.breaking
        if self.drift is not None:
            found["drift"] = self.drift.to_json()
        if self.nodes is not None:
            found["nodes_a"], found["nodes_b"] = ([*map(_place, side)] for side in self.nodes)
        return found


class Discrepancy(NamedTuple):
    """A value that both sides compute. Errors are `|a - b| / |a|` over the whole value."""

    a: Location
    b: Location
    error: float
    inherited: float | None = None  # the largest error among the values that it is computed from
    introduced: float | None = None  # what is left when both sides are given the same operands
    reason: str | None = None  # where the two differ in more than their numbers

    def to_json(self) -> dict[str, Any]:
        errors = {
            key: json_number(getattr(self, key)) for key in ("error", "inherited", "introduced")
        }
        return {"a": _place(self.a), "b": _place(self.b), **errors, "reason": self.reason}


class Divergence(NamedTuple):
    first: Discrepancy | None = None
    sources: tuple[Discrepancy, ...] = ()  # where error is introduced, the most first
    profile: tuple[float, ...] = ()  # the error of each value compared, by depth


class Cost(NamedTuple):
    location: Location  # in the first model, whose names a quantiser's options take
    b: Location
    share: float  # of what all nodes of lower precision cost the outputs
    module: str | None = None  # of the source, where the exporter recorded it

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"location": _place(self.location), "b": _place(self.b)}


class Sensitivity(NamedTuple):
    costs: tuple[Cost, ...] = ()  # the largest first; a group that costs little is not split
    nodes: int = 0  # how many add error
    runs: int = 0
    # What all of them add to the KL divergence of the final scores, if that is what was measured.
    divergence: float | None = None


@dataclass(frozen=True, kw_only=True)
class DiffResult:
    models: tuple[ModelResult, ModelResult]
    ways: tuple[str, str] | None = None  # for one model, how each side was run
    changes: tuple[Change, ...] = ()
    costs: tuple[ModelCost, ModelCost] | None = None  # None unless what is computed has changed
    compared: bool = True  # false if a model could not be read
    inputs: dict[str, ValueType] | None = None  # what was fed to the first side
    outputs: dict[str, Comparison] | None = None  # None unless something was run
    coverage: Coverage | None = None  # likewise
    gates: Gates = Gates()  # noqa: RUF009 - the command line's
    divergence: Divergence = Divergence()  # noqa: RUF009 - it is immutable
    sensitivity: Sensitivity = Sensitivity()  # noqa: RUF009 - it is immutable
    passes: tuple[str, ...] = ()  # the optimiser passes without which the results agree
    notes: tuple[str, ...] = ()
    task: TaskMeasures | None = None  # on real samples
    speed: Speed | None = None  # None unless both ran
    is_of_source: bool = False  # the first side is a checkpoint, so no graphs were compared
    parts: tuple[DiffResult, ...] = ()  # for two folders, the result for each pair of graphs

    @property
    def outputs_agree(self) -> bool:
        """What was not compared is no agreement, unless no edit can have changed it."""
        if self.task and self.task.failures:
            return False
        if self.parts:
            return all(part.outputs_agree for part in self.parts)
        is_proven = self.coverage is not None and not self.coverage.unproven
        return bool(agree(self.outputs or {})) and is_proven and not self.has_idle_gates

    @property
    def has_idle_gates(self) -> bool:
        """Whether the user has set gates, and none of them could measure an output."""
        outputs = (self.outputs or {}).values()
        is_used = any(found.ruling and not found.ruling.default for found in outputs)
        return self.gates != Gates() and not is_used and agree(self.outputs or {}) is True

    def failures(self, levels: Collection[str]) -> list[str]:
        """Those of `levels` at which the two differ."""
        found = {change.level.value for change in self.changes}
        if self.outputs is not None and not self.outputs_agree:
            found.add(OUTPUTS)
        return [
            level for level in (*map(str, Level), OUTPUTS) if level in found and level in levels
        ]

    def to_json(self) -> dict[str, Any]:
        """The fields beside `models`."""
        first, outputs = self.divergence.first, self.outputs
        return {
            "changes": [change.to_json() for change in self.changes],
            "cost": self.costs and {"a": self.costs[0].to_json(), "b": self.costs[1].to_json()},
            "inputs": self.inputs and {k: type_json(v) for k, v in self.inputs.items()},
            "outputs": None if outputs is None else {k: v.to_json() for k, v in outputs.items()},
            "task": self.task and self.task.to_json(),
            "speed": self.speed and self.speed.to_json(),
            "coverage": self.coverage and self.coverage.to_json(),
            "first_divergence": first and first.to_json(),
            "error_sources": [discrepancy.to_json() for discrepancy in self.divergence.sources],
            "error_profile": [*map(json_number, self.divergence.profile)],
            "sensitivity": [cost.to_json() for cost in self.sensitivity.costs],
            "sensitivity_runs": self.sensitivity.runs,
            "ways": self.ways and dict(zip("ab", self.ways, strict=True)),
            "optimizer_passes": list(self.passes),
            "notes": list(self.notes),
        }
