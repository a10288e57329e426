"""Converts values to and from JSON.

A value is either nested lists, which take their type from the model, or an object that states its
own type.
"""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite, prod
from typing import Any

import numpy as np

from onnxdoctor.core.valuetypes import (
    MapType,
    OptionalType,
    SequenceType,
    TensorType,
    ValueType,
)
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, dtype_of, numpy_dtype, widened
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import MapValue, OptionalValue, SequenceValue, Value, type_of
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.records import to_json

_WORDS = {"nan": np.nan, "inf": np.inf, "infinity": np.inf, "-inf": -np.inf, "-infinity": -np.inf}
_KINDS = ("tensor", "sequence", "optional", "map")

# With these hooks, an archive can keep a tensor's elements outside the JSON, and put only a
# reference to them in "data".
Store = Callable[[Array], Any]
Fetch = Callable[[Any, TensorType], Array]


class MisfitError(DoctorError):
    """The JSON is valid, but has an element that the wanted type cannot hold."""


def listed(array: Array) -> Any:
    """Returns an array as nested lists. NaN and Inf become strings, since strict JSON lacks them,
    and a complex number becomes a pair."""
    if array.dtype.kind == "c":
        array = np.stack((array.real, array.imag), -1)
    array = widened(array)
    if array.dtype.kind != "f" or np.isfinite(array).all():
        return array.tolist()
    items = [item if isfinite(item) else show(item) for item in array.ravel().tolist()]
    return np.array(items, object).reshape(array.shape).tolist()


def encode(value: Value, store: Store = listed) -> dict[str, Any]:
    head: dict[str, Any] = to_json(type_of(value))
    match value:
        case SequenceValue(_, items):
            return head | {"items": [encode(item, store) for item in items]}
        case OptionalValue(_, item):
            return head | {"item": None if item is None else encode(item, store)}
        case MapValue(keys, values):
            return head | {"keys": encode(keys, store), "values": encode(values, store)}
    return head | {"data": store(value)}


def decode(content: Any, wanted: ValueType | None, fetch: Fetch | None = None) -> Value:
    """Makes a value from parsed JSON. Raises ValueError or MisfitError, worded for the user."""
    if isinstance(content, dict) and content.get("kind") in _KINDS:
        try:
            return _stated(content, fetch)
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"its description is incomplete ({error})") from None
    match wanted:
        case OptionalType(elem):
            return OptionalValue(elem, None if content is None else decode(content, elem))
        case SequenceType(elem) if isinstance(content, list):
            return SequenceValue(elem, tuple(decode(item, elem) for item in content))
        case MapType(key, TensorType(dtype)) if isinstance(content, dict):
            keys = list(content) if key == "string" else [int(text) for text in content]
            values = tensor(list(content.values()), TensorType(dtype))
            return MapValue(tensor(keys, TensorType(key)), values)
        case SequenceType() | MapType():
            raise ValueError(
                f"it is not {'an object' if isinstance(wanted, MapType) else 'a list'}"
            )
    return tensor(content, wanted if isinstance(wanted, TensorType) else TensorType(None))


def _stated(content: dict[str, Any], fetch: Fetch | None) -> Value:
    described = _type(content)
    match described:
        case SequenceType(elem):
            items = tuple(decode(item, elem, fetch) for item in content["items"])
            return SequenceValue(elem, items)
        case OptionalType(elem):
            item = content["item"]
            return OptionalValue(elem, None if item is None else decode(item, elem, fetch))
        case MapType():
            keys, values = (
                _stated(content[part] | {"kind": "tensor"}, fetch) for part in ("keys", "values")
            )
            assert isinstance(keys, np.ndarray) and isinstance(values, np.ndarray)
            if keys.ndim == 1 and keys.shape == values.shape:
                return MapValue(keys, values)
        case TensorType():
            array = (fetch or tensor)(content["data"], described)
            return array if described.shape is None else array.reshape(content["shape"])
    raise ValueError("a map needs two lists of one length")


def _type(content: dict[str, Any] | None) -> ValueType | None:
    if content is None:
        return None
    match content["kind"]:
        case "sequence":
            return SequenceType(_type(content["elem"]))
        case "optional":
            return OptionalType(_type(content["elem"]))
        case "map":
            return MapType(content["key"], _type(content["value"]))
    if content["dtype"] not in dtypes.BY_NAME:
        raise ValueError(f"`{content['dtype']}` is not an element type")
    shape = content.get("shape")
    return TensorType(content["dtype"], None if shape is None else tuple(shape))


def tensor(content: Any, wanted: TensorType) -> Array:
    """Makes an array from nested lists.

    A number may be rounded to the nearest float. Any other change of a value raises MisfitError.
    """
    cells = np.array(content, object)
    items = cells.ravel().tolist()
    if any(isinstance(item, list) for item in items):
        raise ValueError("its lists are not all of one length")
    dtype = wanted.dtype or dtype_of(np.array(items))
    shape: tuple[Any, ...] = cells.shape
    if dtype.startswith("complex"):
        parts = tensor(content, TensorType("float64"))
        if parts.size and shape[-1:] != (2,):
            raise ValueError("a complex number is written as [real, imaginary]")
        array: Array = parts.reshape(-1).view(np.complex128).astype(dtype)
        shape = shape[:-1] if parts.size else shape
    elif dtype in dtypes.FLOATS:
        array = _floats(items, dtype)
    else:
        low, high = dtypes.INTEGER_RANGE.get(dtype, (0, 1))
        for item in items:
            is_whole = isinstance(item, int) or (isinstance(item, float) and item.is_integer())
            if not (
                isinstance(item, str) if dtype == "string" else is_whole and low <= item <= high
            ):
                raise _misfit(item, dtype)
        plain = items if dtype == "string" else [int(item) for item in items]
        array = np.array(plain, numpy_dtype(dtype))
    if not prod(shape) and wanted.shape:  # `[]` cannot show the axes after an empty one
        shape += tuple(size if isinstance(size, int) else 0 for size in wanted.shape[len(shape) :])
    return array.reshape(shape)


@np.errstate(all="ignore")
def _floats(items: list[Any], dtype: str) -> Array:
    numbers = [_WORDS.get(item.lower(), item) if isinstance(item, str) else item for item in items]
    for item in numbers:
        if not isinstance(item, int | float) or (
            isinstance(item, int) and item.bit_length() > 1023
        ):
            raise _misfit(item, dtype)
    exact = np.array(numbers, np.float64)
    rounded = exact.astype(numpy_dtype(dtype))
    back = rounded.astype(np.float64)
    # More than rounding is lost by overflow, by saturation, or if the type has no NaN or Inf.
    lost = np.where(
        np.isfinite(exact),
        ~(np.abs(back - exact) <= np.abs(exact) / 3) & ((np.abs(exact) > 1) | np.isnan(back)),
        (back != exact) & ~(np.isnan(back) & np.isnan(exact)),
    )
    if lost.any():
        raise _misfit(numbers[int(lost.argmax())], dtype)
    return rounded


def _misfit(item: Any, dtype: str) -> MisfitError:
    text = "null" if item is None else "an object" if isinstance(item, dict) else show(item, 17)
    return MisfitError(f"{dtype} cannot hold {text}")
