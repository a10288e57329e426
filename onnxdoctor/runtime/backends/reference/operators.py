"""Operators that the reference evaluator lacks, or in which it loses a value's type."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun

from onnxdoctor.core.valuetypes import OptionalType, SequenceType, TensorType, ValueType, unshaped
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, dtype_of
from onnxdoctor.runtime.values import OptionalValue, SequenceValue, Value, from_native, to_native

ML = "ai.onnx.ml"


class TypedList(list[Any]):
    def __init__(self, elem: ValueType | None, items: Any = ()) -> None:
        super().__init__(items)
        self.elem = elem

    def copy(self) -> TypedList:
        return TypedList(self.elem, self)


def to_reference(value: Value) -> Any:
    if isinstance(value, OptionalValue) and value.item is not None:
        return to_reference(value.item)
    data = to_native(value)
    return TypedList(unshaped(value.elem), data) if isinstance(value, SequenceValue) else data


def from_reference(data: Any, declared: ValueType | None) -> Value:
    if not isinstance(data, TypedList) or data.elem is None:
        return from_native(data, declared)
    actual = SequenceType(data.elem)
    return from_native(data, OptionalType(actual) if isinstance(declared, OptionalType) else actual)


def _elem(sequence: list[Any]) -> ValueType | None:
    return TensorType(dtype_of(sequence[0])) if sequence else getattr(sequence, "elem", None)


def _position(position: Array | None, length: int, last: int) -> int:
    index = last if position is None else int(position.item())
    if not -length <= index <= last or last < 0:
        raise IndexError(f"position {index} is outside a sequence of {length}")
    return index


class _Operator(OpRun):
    def _check_and_fix_outputs(self, res: tuple[Any, ...]) -> tuple[Any, ...]:
        # The base class refuses None as a result. If onnx drops this private hook, only empty
        # optionals will fail.
        return res


class SequenceEmpty(_Operator):
    def _run(self, dtype: int | None = None) -> tuple[Any]:
        return (TypedList(TensorType(dtypes.name_of(dtype or 1))),)


class SequenceInsert(_Operator):
    def _run(self, sequence: list[Any], tensor: Array, position: Array | None = None) -> tuple[Any]:
        held, given = _elem(sequence), TensorType(dtype_of(tensor))
        if isinstance(held, TensorType) and held != given:
            raise TypeError(f"cannot insert {given.dtype} into a sequence of {held.dtype}")
        longer = TypedList(given, sequence)
        longer.insert(_position(position, len(sequence), len(sequence)), tensor)
        return (longer,)


class SequenceErase(_Operator):
    def _run(self, sequence: list[Any], position: Array | None = None) -> tuple[Any]:
        shorter = TypedList(_elem(sequence), sequence)
        del shorter[_position(position, len(sequence), len(sequence) - 1)]
        return (shorter,)


class Optional(_Operator):
    """Replaces onnx's Optional, which wraps the value in a list that no other operator unwraps."""

    def _run(self, value: Any = None, **_attributes: Any) -> tuple[Any]:
        return (value,)


class Identity(_Operator):
    def _run(self, value: Any) -> tuple[Any]:
        return (None if value is None else value.copy(),)


class ZipMap(_Operator):
    op_domain = ML

    def _run(
        self, scores: Array, classlabels_int64s: Any = None, classlabels_strings: Any = None
    ) -> tuple[Any]:
        labels = classlabels_strings if classlabels_int64s is None else classlabels_int64s
        return ([dict(zip(labels, row, strict=True)) for row in np.atleast_2d(scores)],)


class CategoryMapper(_Operator):
    op_domain = ML

    def _run(
        self, x: Array, cats_int64s: Any, cats_strings: Any, default_int64: int, default_string: str
    ) -> tuple[Any]:
        if dtype_of(x) == "string":
            numbers = dict(zip(cats_strings, cats_int64s, strict=True))
            found = np.array([numbers.get(item, default_int64) for item in x.flat], np.int64)
        else:
            texts = dict(zip(cats_int64s, cats_strings, strict=True))
            found = np.array([texts.get(item, default_string) for item in x.flat], object)
        return (found.reshape(x.shape),)


class CastMap(_Operator):
    op_domain = ML

    def _run(self, x: dict[int, Any], cast_to: str, map_form: str, max_map: int) -> tuple[Any]:
        keys = sorted(x) if map_form == "DENSE" else range(max_map)
        if cast_to == "TO_STRING":
            texts = [
                f"{item:f}" if isinstance(item := x.get(key, 0), float) else str(item)
                for key in keys
            ]
            return (np.array([texts], object),)
        numbers = np.array([[float(x.get(key, 0)) for key in keys]])
        return (numbers.astype(np.float32 if cast_to == "TO_FLOAT" else np.int64),)


class DequantizeLinear(_Operator):
    """DequantizeLinear for the opsets before 19, which the evaluator does not implement."""

    def _run(
        self, x: Array, scale: Array, zero: Array | None = None, axis: int = 1, **_later: Any
    ) -> tuple[Any]:
        def aligned(part: Array) -> Array:
            return (
                part.reshape(-1, *[1] * (x.ndim - axis % x.ndim - 1))
                if part.size > 1
                else part.reshape(())
            )

        shifted = x.astype(np.int64) - (0 if zero is None else aligned(zero))
        return (np.asarray(shifted.astype(np.float32) * aligned(scale)),)


OPERATORS: tuple[type[OpRun], ...] = (
    SequenceEmpty,
    SequenceInsert,
    SequenceErase,
    Optional,
    Identity,
    ZipMap,
    CategoryMapper,
    CastMap,
)
