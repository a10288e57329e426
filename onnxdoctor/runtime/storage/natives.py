"""Converts a Python program's arrays, tensors, numbers, lists, dicts and None to values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from onnxdoctor.core.valuetypes import OptionalType, SequenceType, ValueType
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, as_tensor, dtype_of, numpy_dtype
from onnxdoctor.runtime.storage import literals
from onnxdoctor.runtime.values import OptionalValue, SequenceValue, Value


def decode(item: Any, wanted: ValueType | None) -> Value:
    """Makes a value from a Python object. Raises ValueError or MisfitError.

    An array keeps its element type. Plain numbers and lists take the `wanted` type.
    """
    if isinstance(wanted, OptionalType):
        return OptionalValue(wanted.elem, None if item is None else decode(item, wanted.elem))
    if isinstance(wanted, SequenceType) and isinstance(item, list | tuple):
        return SequenceValue(wanted.elem, tuple(decode(part, wanted.elem) for part in item))
    return to_numpy(item) if hasattr(item, "__array__") else literals.decode(_plain(item), wanted)


def to_numpy(tensor: Any) -> Array:
    """Converts anything that numpy can read, or a PyTorch tensor on any device, to an array."""
    if hasattr(tensor, "detach"):
        name = str(tensor.dtype).removeprefix("torch.")
        if name in dtypes.FLOATS and dtypes.BY_NAME[name].since_ir:  # a type that numpy lacks
            return to_numpy(tensor.float()).astype(numpy_dtype(name))
        tensor = tensor.numpy(force=True)
    array = np.asarray(tensor)
    if array.dtype == object and not all(isinstance(text, str | bytes) for text in array.flat):
        raise ValueError("it is an array of objects that are not strings")
    if dtype_of(array) not in dtypes.BY_NAME:
        raise ValueError(f"ONNX has no element type {array.dtype}")
    return as_tensor(array)


def _plain(item: Any) -> Any:
    """Converts an object to the dicts, lists and scalars that parsed JSON would have."""
    if isinstance(item, Mapping):
        return {str(key): _plain(part) for key, part in item.items()}
    if isinstance(item, list | tuple | range):
        return [_plain(part) for part in item]
    if hasattr(item, "__array__"):
        return literals.listed(to_numpy(item))
    if not isinstance(item, str | int | float | None):
        raise ValueError(f"a `{type(item).__name__}` is no array, number, string, list or dict")
    return item
