"""A finding still points into its model, so that a fix can act on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from onnxdoctor.core.diagnostics import FixKind, Location, NoteKind, Operand, Related, Severity
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.tensors import Stored
from onnxdoctor.support.wording import folded, plural


@dataclass(frozen=True, slots=True)
class Finding:
    rule: Rule
    message: str
    help: str | None = None
    at: Node | Graph | None = None  # None for the model as a whole
    value: str | None = None
    notes: tuple[Related, ...] = ()
    operands: tuple[Operand, ...] = ()
    detail: Any = None  # what the rule's fix needs; a finding without it cannot be fixed
    is_failure: bool = False  # the node cannot run on these shapes or values
    target: str | None = None  # the label of the one that it is about
    unchecked: str | None = None  # what it says was left out, as in "kernels" or "3 nodes"
    severity: Severity | None = None  # where the evidence makes it other than its rule's

    def with_notes(self, *notes: Related) -> Finding:
        return replace(self, notes=(*self.notes, *notes))

    @property
    def location(self) -> Location:
        return self.at.location(self.value) if self.at else Location(value=self.value)

    @property
    def fix_kind(self) -> FixKind | None:
        if self.detail is None or self.rule.fix is None:
            return None
        return "unsafe" if self.rule.erases(self) else self.rule.fix_kind

    @property
    def identity(self) -> tuple[object, ...]:
        """The same for one fault, however many calls or passes meet it."""
        return (self.rule, self.at, self.value)


def as_one(findings: Sequence[Finding]) -> Iterator[Finding]:
    """One cause in many layers is one finding, which names the other nodes."""
    if findings:
        first, *others = findings
        nodes = [other.at for other in others if isinstance(other.at, Node)]
        if nodes:
            said = f"the same holds for {_named(nodes)}"
            first = first.with_notes(Related(said, nodes[0].location(), NoteKind.FURTHER_CASE))
        yield first


def _named(nodes: Sequence[Node]) -> str:
    kind = nodes[0].op_type
    names = folded(node.name for node in nodes if node.name and node.op_type == kind)
    most = max(names, key=lambda name: len(names[name]), default=None)
    example = f"{kind} `{most}`" if most else nodes[0].label
    return f"{plural(len(nodes), 'more node')}, such as {example}"


class Examined(Protocol):
    """As much of a Subject as a check below `lint` can see."""

    @property
    def model(self) -> Model: ...

    @property
    def tensors(self) -> list[Stored]: ...


def internal_error(doing: str, trace: str, at: Node | None = None) -> Finding:
    """A bug of ours, or of a custom operator. `trace` is the formatted traceback."""
    lines = trace.strip().splitlines()
    place = next((line.strip() for line in reversed(lines) if line.startswith("  File ")), "")
    return Finding(
        INTERNAL_ERROR,
        f"onnxdoctor itself failed while {doing}: {lines[-1]}",
        "this says nothing about the model; please report it, with this message, "
        "the output of `onnxdoctor --version` and, if you can, the model",
        at,
        notes=(Related(place),),
    )
