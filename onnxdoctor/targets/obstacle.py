"""Why a runtime does not take a node."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.target import Concern, Remark


class Obstacle(NamedTuple):
    message: str  # it follows the target's label
    help: str
    marked: int | None = None  # the input at fault
    when_run: bool = False  # the model loads
    basis: str | None = None  # why it is not certain, if it is not

    def remarks(self, label: str, operation: Operation, basis: str | None) -> Iterator[Remark]:
        """`basis` says why no obstacle of this target is certain."""
        basis = basis or self.basis
        if self.when_run and operation.node.graph.owner:
            basis = basis or "the model loads, and fails only in a run that reaches this node"
        concern, message = Concern.DOUBT if basis else Concern.REFUSAL, f"{label} {self.message}"
        for visit in operation.visits:
            yield Remark(concern, message, self.help, visit, self.marked, basis=basis)
