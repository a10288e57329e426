"""What `reduce` gives. Plain data, with no tie to the model."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, NamedTuple

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import ModelResult
from onnxdoctor.support.records import Count, Hidden, Key, exported


class FaultKind(StrEnum):
    """How a fault shows: in `check`, in a run, between two backends, or in the user's own test."""

    CHECK = "check"
    RUN = "run"
    DISAGREEMENT = "disagreement"
    TEST = "test"


class Symptom(NamedTuple):
    """The fault that a reduction keeps."""

    kind: FaultKind
    """How the fault shows."""
    message: str
    """What goes wrong."""
    rule: str | None = None
    """The rule that reports the fault, if one does."""
    location: Location | None = None
    """Where the fault is, if that is known."""


class Reduction(NamedTuple):
    """The smallest model that was found to show a fault, and the files that were written."""

    fault: Symptom
    """The fault, as the reduced model shows it."""
    nodes: Hidden[tuple[int, int]]  # before and after, with those of subgraphs and functions
    trials: Count
    """How many candidate models were tried."""
    model: str
    """The file that the reduced model was written to."""
    inputs: str | None
    """The file that the reduced model's inputs were written to, if the fault needs any."""
    text: str | None
    """The reduced model as ONNX text, if it is small."""
    command: Hidden[tuple[str, ...]]  # the arguments of a command that shows the fault
    notes: tuple[str, ...] = ()
    """Remarks on how the reduction went."""

    @exported
    def nodes_before(self) -> Count:
        """How many nodes the original model has, with those of subgraphs and functions."""
        return self.nodes[0]

    @exported
    def nodes_after(self) -> Count:
        """How many nodes the reduced model has, with those of subgraphs and functions."""
        return self.nodes[1]

    @exported
    def command_line(self) -> Annotated[str, Key("command")]:
        """A shell command that shows the fault."""
        return shlex.join(self.command)


@dataclass(frozen=True, kw_only=True)
class ReduceResult(ModelResult):
    """What `reduce` gives for its model."""

    reduction: Hidden[Reduction | None] = None  # None if the diagnostics say why there is none
