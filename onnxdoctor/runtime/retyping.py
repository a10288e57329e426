"""Gives the reference evaluator's results the types that it has no way to keep."""

from __future__ import annotations

import numpy as np

from onnxdoctor.inference.analysis import analyse
from onnxdoctor.inference.describe import public_type
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.values import OptionalValue, SequenceValue, Value
from onnxdoctor.valuetypes import OptionalType, SequenceType, ValueType


def retyped(
    values: dict[str, Value], source: Model | pb.ModelProto, whole: Model
) -> dict[str, Value]:
    """`source` computed the values, and is `whole` or a part of it."""
    has_optionals = any(node.op_type == "Optional" for node in whole.nodes)
    if not has_optionals and all(isinstance(value, np.ndarray) for value in values.values()):
        return values
    model = source if isinstance(source, Model) else Model(source, whole.origin)
    analysis = analyse(model)
    inferred = {name: public_type(v.fact) for name, v in analysis.values(model.main).items()}
    return {name: _completed(value, inferred.get(name)) for name, value in values.items()}


def _completed(value: Value, inferred: ValueType | None) -> Value:
    if isinstance(inferred, OptionalType):
        item = value.item if isinstance(value, OptionalValue) else value
        return OptionalValue(
            inferred.elem, None if item is None else _completed(item, inferred.elem)
        )
    if isinstance(inferred, SequenceType) and isinstance(value, SequenceValue):
        return SequenceValue(value.elem or inferred.elem, value.items)
    return value
