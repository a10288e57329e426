"""A fault that inference meets at a node, and the evidence that goes with it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnxdoctor.core.diagnostics import Operand, Related
from onnxdoctor.core.rule import Rule
from onnxdoctor.inference.describe import describe_content, spans
from onnxdoctor.inference.values import Value
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.model.schemas import Schema
from onnxdoctor.symbolic import Knowledge

MAX_ROWS = 10


@dataclass(eq=False)
class Fault(Exception):
    rule: Rule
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
        rows = self.rows or evidence(schema, operands, knowledge, self.marks)
        return Finding(
            self.rule, self.message, self.help, node, None, self.notes, rows, self.detail
        )


def evidence(
    schema: Schema | None,
    operands: Sequence[Value | None],
    knowledge: Knowledge,
    marks: Mapping[int, Collection[int]] | None = None,
) -> tuple[Operand, ...]:
    """A node's inputs as rows. Of a long list, those at fault come first."""
    marked = marks or {}
    present = {index: value for index, value in enumerate(operands) if value is not None}
    shown = sorted(sorted(present, key=lambda index: index not in marked)[:MAX_ROWS])
    return tuple(row(role_of(schema, i), present[i], knowledge, marked.get(i)) for i in shown)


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
