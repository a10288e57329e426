"""Describes the operands that a node really got in a run, as rows for a diagnostic."""

from __future__ import annotations

from math import prod

from onnxdoctor.core.diagnostics import Operand
from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.inference.faults import role_of
from onnxdoctor.model import dtypes, schemas
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.stepping.parts import StepValue
from onnxdoctor.runtime.stepping.stepper import Step
from onnxdoctor.runtime.summary import Summary, summarise

MAX_READ = 1 << 20  # a weight with more elements is described by its type alone, and not read


def summary_of(item: StepValue) -> Summary:
    tensor = item.stored and item.stored[0]
    if isinstance(tensor, pb.TensorProto) and (size := prod(tensor.dims)) > MAX_READ:
        return Summary(TensorType(dtypes.name_of(tensor.data_type), tuple(tensor.dims)), size)
    return summarise(item.value)


def operands_of(step: Step) -> tuple[Operand, ...]:
    node, schema = step.node, schemas.of(step.node)
    return tuple(
        Operand(role_of(schema, index), name, str(summary_of(item)), item.made_by)
        for index, (name, item) in enumerate(zip(node.inputs, step.operands, strict=False))
        if item
    )
