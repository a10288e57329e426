"""Restores the types of sequences and optionals, which the reference evaluator loses."""

from __future__ import annotations

from onnxdoctor.core.valuetypes import OptionalType, SequenceType, TensorType, ValueType
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.facts import Maybe, Seq
from onnxdoctor.inference.signature import implied_by
from onnxdoctor.model import schemas
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import declared_types
from onnxdoctor.runtime.values import OptionalValue, SequenceValue, Value


def inferred_types(model: Model) -> dict[str, ValueType | None]:
    """Returns the inferred type of each output, or nothing if the model has only tensors."""
    given = declared_types(model.main, "input").values()
    makers = (schemas.of(node) for node in model.nodes)
    made = (implied_by(output) for schema in makers if schema for output in schema.outputs)
    if all(isinstance(t, TensorType) for t in given) and not any(
        isinstance(f, Seq | Maybe) for f in made
    ):
        return {}
    values = analyse(model).values(model.main)
    return {name: public_type(values[name].fact) for name in model.main.outputs if name in values}


def completed(value: Value, inferred: ValueType | None) -> Value:
    if isinstance(inferred, OptionalType):
        item = value.item if isinstance(value, OptionalValue) else value
        return OptionalValue(
            inferred.elem, None if item is None else completed(item, inferred.elem)
        )
    if isinstance(inferred, SequenceType) and isinstance(value, SequenceValue):
        return SequenceValue(value.elem or inferred.elem, value.items)
    return value
