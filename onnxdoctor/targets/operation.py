"""A node as a runtime meets it, with all that can decide whether the runtime takes it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.describe import type_name
from onnxdoctor.inference.facts import Sparse, Tensor
from onnxdoctor.inference.values import Value
from onnxdoctor.model import schemas
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.release_table import operator_key
from onnxdoctor.model.schemas import Parameter, Schema


class Slot(NamedTuple):
    """An input or an output whose type is known."""

    parameter: Parameter
    type: str
    position: int | None  # among the inputs


class Operation:
    """Nodes that are alike in all of it share one, and are its `visits`."""

    def __init__(self, analysis: Analysis, visit: Visit, opset: int, fixed: Sequence[bool]) -> None:
        self.analysis, self.visits, self.opset = analysis, [visit], opset
        self.fixed = fixed  # for each input, whether it is absent or folds to a constant
        self.node, self.operands, self.results = visit.node, visit.operands, visit.results
        self.name, self.domain = visit.node.op_type, visit.node.domain
        self.key = operator_key(self.domain, self.name)
        self.standard = schemas.standard(self.domain, self.name, opset)
        self.schema = self.standard or schemas.runtime(self.domain, self.name, opset)
        self.since = self.schema.since if self.schema else opset

    def at_most(self, opset: int) -> Operation:
        if self.opset <= opset:
            return self
        older = Operation(self.analysis, self.visits[0], opset, self.fixed)
        older.visits = self.visits
        return older

    @cached_property
    def given(self) -> dict[str, Any]:
        return {attribute.name: value_of(attribute) for attribute in self.visits[0].attributes}

    def setting(self, name: str) -> Any:
        return self.given.get(name, self.schema.defaults.get(name) if self.schema else None)

    def has(self, index: int) -> bool:
        return index < len(self.operands) and self.operands[index] is not None

    def tensor(self, index: int) -> Tensor:
        """Nothing is known of one that is absent, or no tensor."""
        value = self.operands[index] if self.has(index) else None
        return value.fact if value and isinstance(value.fact, Tensor) else Tensor()

    def size(self, index: int, axis: int) -> int | None:
        shape = self.tensor(index).shape or ()
        size = shape[axis] if -len(shape) <= axis < len(shape) else None
        return size if isinstance(size, int) else None

    @property
    def is_folded(self) -> bool:
        """Whether a runtime can compute it once, as it loads the model."""
        return folds(self.visits[0], self.fixed)

    @cached_property
    def is_typed(self) -> bool:
        return not any(value and "?" in kind_of(value) for value in self.operands)

    @cached_property
    def slots(self) -> list[Slot]:
        return self.slots_in(self.schema) if self.schema else []

    def slots_in(self, schema: Schema) -> list[Slot]:
        inputs = enumerate(self.operands if schema.inputs else ())
        outputs = enumerate(self.results if schema.outputs else ())
        found = [Slot(schema.input(i), kind_of(value), i) for i, value in inputs if value]
        found += [Slot(schema.output(i), kind_of(value), None) for i, value in outputs if value]
        return [slot for slot in found if "?" not in slot.type]

    @cached_property
    def expansion(self) -> list[Operation] | None:
        """The body that the standard defines it by."""
        if self.standard is None:
            return None
        bodies = self.analysis.expansion(self.visits[0], self.standard, self.opset)
        visits = [Visit(n, body) for body in bodies or () for n in body.graph.nodes]
        return [self._part(visit) for visit in visits if not is_constant(visit.node)] or None

    def _part(self, visit: Visit) -> Operation:
        opsets = self.node.graph.opsets | visit.node.graph.opsets | {self.domain: self.opset}
        fixed = [not (value and value.from_data) for value in visit.operands]
        return Operation(self.analysis, visit, opsets.get(visit.node.domain, 0), fixed)


def kind_of(value: Value) -> str:
    return type_name(Tensor(value.fact.dtype) if isinstance(value.fact, Sparse) else value.fact)


def is_static(value: Value | None) -> bool:
    shape = value.fact.shape if value and isinstance(value.fact, Tensor) else None
    return shape is not None and all(isinstance(size, int) for size in shape)


def reads_fixed_shape(visit: Visit) -> bool:
    return visit.node.op_type == "Shape" and any(map(is_static, visit.operands))


def folds(visit: Visit, fixed: Sequence[bool]) -> bool:
    if reads_fixed_shape(visit):
        return True
    return all(fixed) and not visit.node.subgraphs and not visit.is_random
