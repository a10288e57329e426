"""A fault that inference meets at a node, and the evidence that goes with it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnxdoctor.diagnostics import Operand, Related
from onnxdoctor.inference.describe import describe_content, spans
from onnxdoctor.inference.values import Value
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.model.schemas import Schema
from onnxdoctor.symbolic import Knowledge

MAX_ROWS = 10

# Faults that keep a model from loading, whether or not the node would ever run.
MALFORMED = frozenset(
    {
        "arity",
        "attribute-became-input",
        "attribute-type",
        "attribute-value",
        "branch-mismatch",
        "function-call",
        "loop-carried-type",
        "malformed-attribute",
        "missing-argument",
        "missing-attribute",
        "sequence-elem-type",
        "subgraph-signature",
        "type-constraint",
        "unknown-attribute",
    }
)


@dataclass(eq=False)
class Fault(Exception):
    rule: str
    message: str
    help: str
    marks: Mapping[int, Collection[int]] = field(default_factory=dict)  # input to axes at fault
    notes: tuple[Related, ...] = ()
    detail: Any = None
    rows: tuple[Operand, ...] | None = None  # evidence other than the node's inputs

    def at(
        self,
        node: Node,
        operands: Sequence[Value | None],
        knowledge: Knowledge,
        schema: Schema | None = None,
    ) -> Finding:
        present = [(i, value) for i, value in enumerate(operands) if value is not None]
        shown = sorted(sorted(present, key=lambda pair: pair[0] not in self.marks)[:MAX_ROWS])
        rows = self.rows or tuple(
            row(role_of(schema, index), value, knowledge, self.marks.get(index))
            for index, value in shown
        )
        return Finding(
            self.message, self.help, node, None, self.notes, rows, self.detail, self.rule
        )


def role_of(schema: Schema | None, index: int) -> str:
    if schema is None or not schema.inputs:
        return str(index)
    parameter = schema.input(index)
    if parameter.variadic:
        return f"{parameter.name}[{index - len(schema.inputs) + 1}]"
    return parameter.name if index < len(schema.inputs) else "(extra)"


def row(
    role: str, value: Value, knowledge: Knowledge, axes: Collection[int] | None = None
) -> Operand:
    fact = value.given(knowledge)
    marks = () if axes is None else spans(fact, axes)
    return Operand(role, value.name, describe_content(fact), value.made_by, marks)
