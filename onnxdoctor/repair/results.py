"""What `repair` gives. Plain data, with no tie to the models."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.diagnostics import Location, Status
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.speed import Speed
from onnxdoctor.examination.outcomes import ProbeResult
from onnxdoctor.support.records import Count, Hidden


class RepairOutcome(StrEnum):
    """Whether a model needed a repair, and whether one was found and verified."""

    HEALTHY = "healthy"
    REPAIRED = "repaired"
    NOT_REPAIRED = "not repaired"


class RepairStep(NamedTuple):
    """One change that `repair` made."""

    rule: str
    """The rule whose finding the step cures, or `float16`, `quantization` or `speed`."""
    change: str
    """What was changed."""
    evidence: str
    """How the change was verified."""
    export: str | None
    """What to change in the export, so that the fault does not come back."""
    nodes: tuple[Location, ...] = ()
    """The nodes that were changed; for float16 and quantization, the nodes that stay in float."""
    notes: tuple[str, ...] = ()
    """Remarks on the step."""


class Figures(NamedTuple):
    """The size, speed and accuracy of one model. What was not measured is null."""

    size: Count
    """The bytes of the model, with its external data."""
    seconds: float | None = None
    """The time of one run."""
    outputs: dict[str, Comparison] | None = None
    """How each output compares, on the samples that the search could see."""
    held_out: dict[str, Comparison] | None = None
    """How each output compares, on the samples that were kept from the search."""
    float16_share: float | None = None
    """The share of the multiply-accumulates that are in float16."""
    integer_share: float | None = None
    """The share of the multiply-accumulates that are in integers."""


class Tried(NamedTuple):
    """A candidate of the search for a faster model."""

    name: str
    """What the candidate changes."""
    ratio: float | None
    """The candidate's time over that of the model which the search began with; null if not
    timed."""
    result: str
    """What came of the candidate, in words."""


class Deployment(NamedTuple):
    """What is known of the repaired model on one target."""

    target: str
    """The name of the target."""
    was_run: bool
    """True if the model was run on the target, and false if the result is a prediction."""
    result: str
    """What came of the model on the target, in words."""


class Standard(NamedTuple):
    """What accuracy was measured by, and on how many samples."""

    against: str
    """What gave the results that count as right."""
    gate: str
    """The gate that the repaired model had to meet, in words."""
    searched: Count
    """How many samples the search could see."""
    held_out: Count
    """How many samples were kept from the search, to verify its result."""


class RepairSummary(NamedTuple):
    """What `repair` changed, and how the result was verified."""

    outcome: RepairOutcome
    """Whether the model was healthy, has been repaired, or could not be repaired."""
    written: str | None
    """The path that the result was written to; null if nothing was written."""
    steps: tuple[RepairStep, ...]
    """The changes that were made, in order."""
    before: Figures | None
    """The figures of the original model."""
    after: Figures | None
    """The figures of the result; null if nothing was changed."""
    speed: dict[str, Speed]
    """The speed of the result against the `original` and the `reference`, if those were timed."""
    tried: tuple[Tried, ...]
    """The candidates of `--speed` and `--precision int8`."""
    targets: tuple[Deployment, ...]
    """What is known of the result on each `--target`."""
    standard: Standard | None
    """What accuracy was measured by; null if it was not measured."""
    probes: dict[str, ProbeResult]
    """What came of each probe on the result, by the probe's name."""
    notes: tuple[str, ...]
    """Remarks on how the repair went."""


@dataclass(frozen=True, kw_only=True)
class RepairResult(ModelResult):
    """What `repair` gives for its model. The diagnostics are the faults that are left.

    The JSON report has these fields under `repair`, as a `RepairSummary`, which describes them.
    """

    outcome: Hidden[RepairOutcome] = RepairOutcome.NOT_REPAIRED
    steps: Hidden[tuple[RepairStep, ...]] = ()
    before: Hidden[Figures | None] = None
    after: Hidden[Figures | None] = None
    speeds: Hidden[dict[str, Speed]] = field(default_factory=dict, hash=False)
    tried: Hidden[tuple[Tried, ...] | None] = None  # None unless a faster model was looked for
    targets: Hidden[tuple[Deployment, ...]] = ()
    standard: Hidden[Standard | None] = None
    probes: Hidden[tuple[ProbeResult, ...]] = ()
    notes: Hidden[tuple[str, ...]] = ()
    written: Hidden[str | None] = None

    @property
    def status(self) -> Status:
        found = super().status
        is_left = found is Status.OK and self.outcome is RepairOutcome.NOT_REPAIRED
        return Status.FAILED if is_left else found

    @property
    def summary(self) -> RepairSummary:
        return RepairSummary(
            self.outcome,
            self.written,
            self.steps,
            self.before,
            self.after,
            self.speeds,
            self.tried or (),
            self.targets,
            self.standard,
            {probe.name: probe for probe in self.probes},
            self.notes,
        )
