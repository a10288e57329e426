"""What onnxdoctor says about a model: plain data, with no tie to the model itself."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, NamedTuple


class Severity(StrEnum):
    ERROR = "error"  # proven wrong
    WARNING = "warning"  # legal or tolerated, and likely to hurt
    INFO = "info"

    def reaches(self, gate: Severity) -> bool:
        order = list(Severity)
        return order.index(self) <= order.index(gate)


class Status(StrEnum):
    OK = "ok"
    FAILED = "failed"
    UNREADABLE = "unreadable"
    CRASHED = "crashed"
    TIMEOUT = "timeout"


class Location(NamedTuple):
    graph: str | None = None
    node: str | None = None
    node_index: int | None = None
    op_type: str | None = None
    value: str | None = None
    trail: tuple[str, ...] = ()  # the same place for a reader: ("Loop `scan`", "body", ...)
    output: str | None = None  # the node's first, by which one with no name is known

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields[:5]}


def node_label(op_type: str, name: str | None, index: int) -> str:
    return f"{op_type} `{name}`" if name else f"{op_type} #{index}"


class NoteKind(StrEnum):
    EVIDENCE = auto()
    GUESS = auto()  # a possible cause, which nothing proves
    FURTHER_CASE = auto()  # another place with the same fault, so neither a cause nor a symptom
    NOT_REPAIRED = auto()  # why `repair` left the fault


class Related(NamedTuple):
    message: str
    location: Location | None = None
    kind: NoteKind = NoteKind.EVIDENCE


class Operand(NamedTuple):
    """One row of a diagnostic's evidence."""

    role: str
    value: str
    type: str
    made_by: str
    marks: tuple[tuple[int, int], ...] = ()  # the offending spans of `type`


class FindingKey(NamedTuple):
    """What makes a finding the same one in another version of a model, or of onnxdoctor.

    Baselines store it. So it has no wording, and no index, which any other node can shift.
    """

    rule: str
    graph: str | None
    op_type: str | None
    node: str | None
    output: str | None  # of a node that has no name
    value: str | None


@dataclass(frozen=True, slots=True)
class Diagnostic:
    rule: str
    severity: Severity
    message: str
    location: Location
    help: str | None = None
    related: tuple[Related, ...] = ()
    operands: tuple[Operand, ...] = ()
    fix: str | None = None  # "safe" or "unsafe", where `--fix` can repair it
    target: str | None = None  # the one that it is about
    unchecked: str | None = None  # what it says was left out

    @property
    def fixable(self) -> bool:
        return self.fix is not None

    def fails(self, gate: Severity) -> bool:
        """What a target merely remarks on, such as the oldest release that fits, fails no gate."""
        is_remark = self.severity is Severity.INFO and self.target and not self.unchecked
        return self.severity.reaches(gate) and not is_remark

    @property
    def identity(self) -> FindingKey:
        at = self.location
        graph = at.graph and re.sub(r"#[0-9]+/", "#/", at.graph)
        output = None if at.node else at.output
        return FindingKey(self.rule, graph, at.op_type, at.node, output, at.value)

    def to_json(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "severity": self.severity.value,
            "message": self.message,
            "location": self.location.to_json(),
            "related": [
                {"message": message, "location": (location or Location()).to_json()}
                for message, location, _ in self.related
            ],
            "operands": [
                {"role": o.role, "value": o.value, "type": o.type, "made_by": o.made_by}
                for o in self.operands
            ],
            "help": self.help,
            "fixable": self.fixable,
            "fix": self.fix,
            "target": self.target,
            "unchecked": self.unchecked,
        }
