"""A step's actual operands, as the rows of a diagnostic."""

from __future__ import annotations

from math import prod

from onnxdoctor.diagnostics import Operand
from onnxdoctor.inference.faults import role_of
from onnxdoctor.model import dtypes, schemas
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.parts import Held
from onnxdoctor.runtime.stepping import Step
from onnxdoctor.runtime.summary import Summary, summarise
from onnxdoctor.valuetypes import TensorType

MAX_READ = 1 << 20  # elements of a weight that is read only to be described


def summary_of(held: Held) -> Summary:
    tensor = held.stored and held.stored[0]
    if isinstance(tensor, pb.TensorProto) and (size := prod(tensor.dims)) > MAX_READ:
        return Summary(TensorType(dtypes.name_of(tensor.data_type), tuple(tensor.dims)), size)
    return summarise(held.value)


def operands_of(step: Step) -> tuple[Operand, ...]:
    node = step.node
    key = (node.domain, node.op_type, node.graph.opsets.get(node.domain, 0))
    schema = schemas.standard(*key) or schemas.runtime(*key)
    return tuple(
        Operand(role_of(schema, index), name, str(summary_of(held)), held.made_by)
        for index, (name, held) in enumerate(zip(node.inputs, step.operands, strict=False))
        if held
    )
