"""A model with its inputs, and what it means for one to show a fault."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from onnxdoctor.model.graph import Model, Node
from onnxdoctor.reduce.results import Symptom
from onnxdoctor.runtime.values import Value


class Case(NamedTuple):
    """A model with the inputs to run it on."""

    model: Model
    feeds: Mapping[str, Value] | None  # None if the inputs could not be generated or computed


class NodeKey(NamedTuple):
    """Identifies a node across reductions, whichever graph and index it ends up at."""

    op_type: str
    name: str

    @staticmethod
    def of(node: Node) -> NodeKey:
        return NodeKey(node.op_type, node.name or node.first_output or "")


class KeptFault(Protocol):
    """The fault that a model must go on showing while it is reduced."""

    needs_feeds: bool
    culprit: NodeKey | None  # the node at fault, if it is known

    def shown_by(self, case: Case) -> Symptom | None:
        """Gives the symptom if the case shows this very fault, and None for any other or none."""

    def command(self, case: Case, model: Path, inputs: Path | None) -> list[str]:
        """Gives the command that reproduces the fault, once the case is saved in these files."""
