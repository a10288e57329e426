"""What `reduce` gives. Plain data, with no tie to the model."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import ModelResult


class FaultKind(StrEnum):
    CHECK = "check"
    RUN = "run"
    DISAGREEMENT = "disagreement"
    TEST = "test"


class Symptom(NamedTuple):
    kind: FaultKind
    message: str
    rule: str | None = None
    location: Location | None = None

    def to_json(self) -> dict[str, Any]:
        location = self.location and self.location.to_json()
        return self._asdict() | {"kind": self.kind.value, "location": location}


class Reduction(NamedTuple):
    fault: Symptom  # as the reduced model shows it
    nodes: tuple[int, int]  # before and after, with those of subgraphs and functions
    trials: int
    model: str
    inputs: str | None
    text: str | None  # the model, if it is small
    command: tuple[str, ...]  # that shows the fault
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "fault": self.fault.to_json(),
            "nodes_before": self.nodes[0],
            "nodes_after": self.nodes[1],
            "trials": self.trials,
            "model": self.model,
            "inputs": self.inputs,
            "text": self.text,
            "command": shlex.join(self.command),
            "notes": list(self.notes),
        }


@dataclass(frozen=True, kw_only=True)
class ReduceResult(ModelResult):
    reduction: Reduction | None = None  # None if the diagnostics say why there is none
