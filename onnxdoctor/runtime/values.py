"""Values at run time. Each carries its ONNX type, even when it is empty."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from onnxdoctor.core.valuetypes import (
    MapType,
    OptionalType,
    SequenceType,
    TensorType,
    ValueType,
    unshaped,
)
from onnxdoctor.model.arrays import Array, as_tensor, dtype_of, numpy_dtype

Value: TypeAlias = "Array | SequenceValue | OptionalValue | MapValue"


@dataclass(frozen=True, eq=False)
class SequenceValue:
    elem: ValueType | None  # the type of the items, used only if there are none
    items: tuple[Value, ...] = ()


@dataclass(frozen=True, eq=False)
class OptionalValue:
    elem: ValueType | None  # the type of the item, used only if there is none
    item: Value | None = None


@dataclass(frozen=True, eq=False)
class MapValue:
    keys: Array  # `keys` and `values` both have rank 1
    values: Array


def type_of(value: Value) -> ValueType:
    """Returns a value's type with its actual sizes. A size in which a sequence's items differ is
    None."""
    match value:
        case SequenceValue(elem, items):
            common = reduce(_common, map(type_of, items)) if items else unshaped(elem)
            return SequenceType(common, len(items))
        case OptionalValue(elem, item):
            return OptionalType(unshaped(elem) if item is None else type_of(item))
        case MapValue(keys, values):
            return MapType(dtype_of(keys), TensorType(dtype_of(values), ()))
    return TensorType(dtype_of(value), value.shape)


def _common(a: ValueType, b: ValueType) -> ValueType:
    if not (isinstance(a, TensorType) and isinstance(b, TensorType)):
        return a
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return TensorType(a.dtype)
    sizes = zip(a.shape, b.shape, strict=True)
    return TensorType(a.dtype, tuple(x if x == y else None for x, y in sizes))


def tensors_in(value: Value) -> Iterator[Array]:
    match value:
        case SequenceValue(_, items):
            yield from (tensor for item in items for tensor in tensors_in(item))
        case OptionalValue(_, item):
            yield from () if item is None else tensors_in(item)
        case MapValue(_, values):
            yield values
        case _:
            yield value


def to_native(value: Value) -> Any:
    """Converts a value to what a runtime's Python API takes: an array, a list, a dict or None."""
    match value:
        case SequenceValue(_, items):
            return [to_native(item) for item in items]
        case OptionalValue(_, item):
            return None if item is None else to_native(item)
        case MapValue(keys, values):
            return dict(zip(keys.tolist(), values.tolist(), strict=True))
    return value


def from_native(data: Any, described: ValueType | None) -> Value:
    """Makes a value from a runtime's result.

    `described` supplies what the data cannot show, such as the element type of an empty sequence.
    """
    if isinstance(described, OptionalType) or data is None:
        elem = described.elem if isinstance(described, OptionalType) else described
        return OptionalValue(elem, None if data is None else from_native(data, elem))
    if isinstance(data, list):
        elem = described.elem if isinstance(described, SequenceType) else None
        return SequenceValue(elem, tuple(from_native(item, elem) for item in data))
    if isinstance(data, dict):
        key, item = (
            (described.key, described.value) if isinstance(described, MapType) else (None,) * 2
        )
        dtype = item.dtype if isinstance(item, TensorType) else None
        keys = np.array(list(data), numpy_dtype(key) if key else None)
        values = np.array(list(data.values()), numpy_dtype(dtype) if dtype else None)
        return MapValue(as_tensor(keys), as_tensor(values))
    return as_tensor(data)
