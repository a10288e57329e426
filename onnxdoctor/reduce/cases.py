"""A model with its inputs, and what it means for one to show a fault."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from onnxdoctor.model.graph import Model, Node
from onnxdoctor.reduce.results import Symptom
from onnxdoctor.runtime.values import Value


class Case(NamedTuple):
    model: Model
    feeds: Mapping[str, Value] | None  # None where they could not be had


class NodeKey(NamedTuple):
    """Tells a node from the others, in whatever graph and at whatever index it ends up."""

    op_type: str
    name: str

    @staticmethod
    def of(node: Node) -> NodeKey:
        return NodeKey(node.op_type, node.name or node.first_output or "")


class KeptFault(Protocol):
    """What must stay wrong while the model shrinks."""

    needs_feeds: bool
    culprit: NodeKey | None  # the node that it lies in, if that is known

    def shown_by(self, case: Case) -> Symptom | None:
        """None unless the case has this very fault: another one does not count."""

    def command(self, case: Case, model: Path, inputs: Path | None) -> list[str]:
        """What shows the fault, once the case is saved in these files."""
