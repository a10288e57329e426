"""What `diff` gives. Plain data, with no tie to the models."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

from onnxdoctor.core.comparison import Comparison, Coverage, agree
from onnxdoctor.core.cost import ModelCost
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.measures import TaskMeasures
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.settings import Gates
from onnxdoctor.core.speed import Speed
from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.support.records import Count, Hidden, Key, Merged, Omitted, Unbounded, exported

OUTPUTS = "outputs"  # what `--fail-on` calls a difference in results


class Level(StrEnum):
    """The part of a model that a change is in. `interface` is the inputs and outputs, `structure`
    includes the opsets, and `metadata` includes `value_info`.
    """

    INTERFACE = "interface"
    STRUCTURE = "structure"
    WEIGHTS = "weights"
    NAMES = "names"
    METADATA = "metadata"


class Drift(NamedTuple):
    """How far the elements of a weight moved."""

    elements: Count
    """How many elements were compared."""
    changed: Count
    """How many elements changed."""
    largest: Unbounded
    """The size of the largest change."""
    position: tuple[Count, ...]
    """The index of the element that changed most."""


class Change(NamedTuple):
    """One difference between two models."""

    level: Level
    """The part of the model that changed."""
    a: Location | None
    """The place in the first model; null for something that was added."""
    b: Location | None
    """The place in the second model; null for something that was removed."""
    message: str
    """What changed."""
    pattern: str
    """The message without its names, so that a repeated edit has one pattern."""
    breaking: Omitted[bool | None] = None
    """For a change to the interface, whether existing callers break."""
    drift: Omitted[Drift | None] = None
    """For a weight whose elements changed, how far they moved."""
    nodes: Hidden[tuple[tuple[Location, ...], tuple[Location, ...]] | None] = None  # of a rewrite

    @exported
    def kind(self) -> Literal["added", "removed", "changed"]:
        """Whether the second model adds, removes or changes something."""
        return "added" if self.a is None else "removed" if self.b is None else "changed"

    @exported
    def nodes_a(self) -> Omitted[tuple[Location, ...] | None]:
        """For a rewrite, all its nodes in the first model."""
        return self.nodes and self.nodes[0]

    @exported
    def nodes_b(self) -> Omitted[tuple[Location, ...] | None]:
        """For a rewrite, all its nodes in the second model."""
        return self.nodes and self.nodes[1]


class Discrepancy(NamedTuple):
    """A value that both sides compute. Errors are `|a - b| / |a|` over the whole value."""

    a: Location
    """The value in the first model."""
    b: Location
    """The value in the second model."""
    error: Unbounded
    """The error of the value."""
    inherited: Unbounded | None = None
    """The largest error among the values that it is computed from."""
    introduced: Unbounded | None = None
    """The error that is left when both sides are given the same operands."""
    reason: str | None = None
    """What differs, if the two values differ in more than their numbers."""


class Divergence(NamedTuple):
    """Where the values of two models part."""

    first: Annotated[Discrepancy | None, Key("first_divergence")] = None
    """The first value that the two sides compute differently; null if none was found."""
    sources: Annotated[tuple[Discrepancy, ...], Key("error_sources")] = ()
    """The values at which error is introduced, the most first."""
    profile: Annotated[tuple[Unbounded, ...], Key("error_profile")] = ()
    """The error of each value that was compared, by depth."""


class Cost(NamedTuple):
    """What one node of lower precision adds to the error of the outputs."""

    location: Location
    """The node in the first model, whose names a quantiser's options take."""
    b: Location
    """The node in the second model."""
    share: float
    """The node's share of the error that all the nodes of lower precision add."""
    module: str | None = None
    """The module of the source model, if the exporter recorded it."""


class Sensitivity(NamedTuple):
    """Which nodes of lower precision cause the error of the outputs."""

    costs: Annotated[tuple[Cost, ...], Key("sensitivity")] = ()
    """The nodes of lower precision, the costliest first; a group that costs little is not split."""
    nodes: Hidden[int] = 0  # how many nodes add error
    runs: Annotated[Count, Key("sensitivity_runs")] = 0
    """How many runs it took to measure `sensitivity`."""
    # What all the nodes add to the KL divergence of the final scores, if that is what was measured.
    divergence: Hidden[float | None] = None


class CostPair(NamedTuple):
    """The total cost of each of two models."""

    a: ModelCost
    """The cost of the first model."""
    b: ModelCost
    """The cost of the second model."""


class WayPair(NamedTuple):
    """The two ways in which one model was run."""

    a: str
    """How the first side was run."""
    b: str
    """How the second side was run."""


@dataclass(frozen=True, kw_only=True)
class DiffResult:
    """How two models differ, or two ways of running one model."""

    models: Hidden[tuple[ModelResult, ModelResult]]
    ways: Hidden[tuple[str, str] | None] = None  # for one model, how each side was run
    changes: tuple[Change, ...] = ()
    """Every difference between the two models' files."""
    costs: Hidden[tuple[ModelCost, ModelCost] | None] = None
    compared: Hidden[bool] = True  # false if a model could not be read
    inputs: dict[str, ValueType] | None = None
    """The type of each input that was fed to the first side; null unless something was run."""
    outputs: dict[str, Comparison] | None = None
    """How each output compares; null unless something was run."""
    coverage: Coverage | None = None
    """What the verdict on the outputs rests on; null unless something was run."""
    gates: Hidden[Gates] = Gates()  # noqa: RUF009 - it is immutable
    divergence: Merged[Divergence] = Divergence()  # noqa: RUF009 - it is immutable
    sensitivity: Merged[Sensitivity] = Sensitivity()  # noqa: RUF009 - it is immutable
    passes: Annotated[tuple[str, ...], Key("optimizer_passes")] = ()
    """The optimiser passes without which the results agree."""
    notes: tuple[str, ...] = ()
    """Remarks on how the comparison was made."""
    task: TaskMeasures | None = None
    """How the answers compare; null unless the models were run on real samples."""
    speed: Speed | None = None
    """How the times compare; null unless both sides were timed."""
    is_of_source: Hidden[bool] = False  # the first side is a checkpoint, so no graphs were compared
    parts: Hidden[
        tuple[DiffResult, ...]
    ] = ()  # for two folders, the result for each pair of graphs

    @property
    def outputs_agree(self) -> bool:
        """An output that was not compared counts as agreeing only if no edit can change it."""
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
        """The levels, among `levels`, at which the two models differ."""
        found = {change.level.value for change in self.changes}
        if self.outputs is not None and not self.outputs_agree:
            found.add(OUTPUTS)
        return [
            level for level in (*map(str, Level), OUTPUTS) if level in found and level in levels
        ]

    @exported
    def cost(self) -> CostPair | None:
        """The total cost of each side; null if only names or metadata differ, or past 15,000
        nodes."""
        return self.costs and CostPair(*self.costs)

    @exported
    def way_pair(self) -> Annotated[WayPair | None, Key("ways")]:
        """For a diff of one model, how each side was run; otherwise null."""
        return self.ways and WayPair(*self.ways)
