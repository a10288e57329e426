"""What onnxdoctor says about a model: plain data, with no tie to the model itself."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Annotated, Literal, NamedTuple

from onnxdoctor.support.records import Count, Hidden, Key, exported

FixKind = Literal["safe", "unsafe"]


class Severity(StrEnum):
    """How grave a diagnostic is."""

    ERROR = "error"
    """The model is proven wrong."""
    WARNING = "warning"
    """It is legal or tolerated, and likely to hurt."""
    INFO = "info"
    """It is worth knowing."""

    def reaches(self, gate: Severity) -> bool:
        order = list(Severity)
        return order.index(self) <= order.index(gate)


class Status(StrEnum):
    """What came of examining a model."""

    OK = "ok"
    """There is no error, though there may be warnings."""
    FAILED = "failed"
    """There is at least one error."""
    UNREADABLE = "unreadable"
    """The file is no model."""
    CRASHED = "crashed"
    """The process died, or passed `--memory-limit`."""
    TIMEOUT = "timeout"
    """The work passed `--timeout`."""


class Location(NamedTuple):
    """A place in a model. Each field is null where it does not apply."""

    graph: str | None = None
    """The path of the graph, as in `main/scan/body`."""
    node: str | None = None
    """The name of the node."""
    node_index: Count | None = None
    """The position of the node in its graph, from 0."""
    op_type: str | None = None
    """The node's operator."""
    value: str | None = None
    """The name of a tensor, an input, an output or an initializer."""
    trail: Hidden[tuple[str, ...]] = ()  # the same place for a reader: ("Loop `scan`", "body", ...)
    output: Hidden[str | None] = None  # the node's first output, which identifies a nameless node


def node_label(op_type: str, name: str | None, index: int) -> str:
    return f"{op_type} `{name}`" if name else f"{op_type} #{index}"


def place(path: str, location: Location) -> str:
    """A location for a reader, as in "a.onnx › Loop `scan` › body". The path may be empty."""
    trail = location.trail or ((f"`{location.value}`",) if location.value else ())
    return " › ".join(filter(None, (path, *trail)))


class NoteKind(StrEnum):
    EVIDENCE = auto()
    GUESS = auto()  # a possible cause, which nothing proves
    FURTHER_CASE = auto()  # another place with the same fault, so neither a cause nor a symptom
    NOT_REPAIRED = auto()  # why `repair` left the fault


class Related(NamedTuple):
    """A note that gives a diagnostic's context."""

    message: str
    """The text of the note."""
    location: Hidden[Location | None] = None
    kind: Hidden[NoteKind] = NoteKind.EVIDENCE

    @exported
    def place(self) -> Annotated[Location, Key("location")]:
        """The place that the note is about, with every field null if there is none."""
        return self.location or Location()


class Operand(NamedTuple):
    """One row of a diagnostic's evidence: a value that the node reads or writes."""

    role: str
    """What the operator calls this input or output."""
    value: str
    """The name of the value."""
    type: str
    """The value's type as text, as in `float32[2, 3]`."""
    made_by: str
    """Where the value comes from, in words."""
    marks: Hidden[tuple[tuple[int, int], ...]] = ()  # the offending spans of `type`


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
    """One finding about a model."""

    rule: str
    """The name of the rule, which `onnxdoctor explain` takes."""
    severity: Severity
    """How grave the finding is."""
    message: str
    """What is wrong."""
    location: Location
    """Where in the model it is wrong."""
    help: str | None = None
    """What to do about it."""
    related: tuple[Related, ...] = ()
    """Notes on the finding's causes and context."""
    operands: tuple[Operand, ...] = ()
    """The values that show the fault."""
    fix: FixKind | None = None
    """The kind of fix that `check --fix` has for it; an unsafe one needs `--unsafe-fixes`."""
    target: str | None = None
    """The one of the model's `targets` that the finding is about, if any."""
    unchecked: str | None = None
    """What was left unchecked, if that is what the finding reports."""

    @exported
    def fixable(self) -> bool:
        """Whether `check --fix` has a fix for the finding."""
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
