"""What `repair` gives. Plain data, with no tie to the models."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.diagnostics import Location, Status
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.speed import Speed
from onnxdoctor.examination.result import ProbeResult


class RepairOutcome(StrEnum):
    HEALTHY = "healthy"
    REPAIRED = "repaired"
    NOT_REPAIRED = "not repaired"


class RepairStep(NamedTuple):
    rule: str  # or else "float16", "quantization" or "speed"
    change: str
    evidence: str
    export: str | None  # what to do in the export, so that the fault does not come back
    nodes: tuple[Location, ...] = ()
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        nodes = [place.to_json() for place in self.nodes]
        return self._asdict() | {"nodes": nodes, "notes": list(self.notes)}


class Figures(NamedTuple):
    """Of one model. What was not measured is None."""

    size: int  # bytes, with its external data
    seconds: float | None = None  # of one run
    outputs: dict[str, Comparison] | None = None  # on the samples that a search could see
    held_out: dict[str, Comparison] | None = None
    float16_share: float | None = None  # of its multiply-accumulates
    integer_share: float | None = None

    def to_json(self) -> dict[str, Any]:
        compared = {"outputs": self.outputs, "held_out": self.held_out}
        return self._asdict() | {
            key: {name: found.to_json() for name, found in outputs.items()} if outputs else None
            for key, outputs in compared.items()
        }


class Tried(NamedTuple):
    """A candidate of the search for a faster model."""

    name: str
    ratio: float | None  # of its time to that of the model which the search began with
    result: str


class Deployment(NamedTuple):
    """What is known of the result on one target."""

    target: str
    was_run: bool
    result: str


class Standard(NamedTuple):
    """What the accuracy is measured by."""

    against: str
    gate: str
    searched: int  # samples
    held_out: int


@dataclass(frozen=True, kw_only=True)
class RepairResult(ModelResult):
    """Its diagnostics are what is left."""

    outcome: RepairOutcome = RepairOutcome.NOT_REPAIRED
    steps: tuple[RepairStep, ...] = ()
    before: Figures | None = None
    after: Figures | None = None  # None if nothing was changed
    # The result against the "original" and the "reference", as far as those were timed.
    speeds: dict[str, Speed] = field(default_factory=dict, hash=False)
    tried: tuple[Tried, ...] | None = None  # None unless a faster model was looked for
    targets: tuple[Deployment, ...] = ()
    standard: Standard | None = None
    probes: tuple[ProbeResult, ...] = ()  # of the result
    notes: tuple[str, ...] = ()
    written: str | None = None

    @property
    def status(self) -> Status:
        found = super().status
        is_left = found is Status.OK and self.outcome is RepairOutcome.NOT_REPAIRED
        return Status.FAILED if is_left else found

    def repair_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome.value,
            "written": self.written,
            "steps": [step.to_json() for step in self.steps],
            "before": self.before and self.before.to_json(),
            "after": self.after and self.after.to_json(),
            "speed": {role: speed.to_json() for role, speed in self.speeds.items()},
            "tried": [candidate._asdict() for candidate in self.tried or ()],
            "targets": [deployment._asdict() for deployment in self.targets],
            "standard": self.standard and self.standard._asdict(),
            "probes": {n: {"status": s.value, "reason": why} for n, s, why in self.probes},
            "notes": list(self.notes),
        }
