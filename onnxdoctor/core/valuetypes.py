"""The types of values, as results state them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from onnxdoctor.support.records import Hidden, Omitted, exported

# A size is a number, an expression over the names of sizes, or None where it is unknown.
Size: TypeAlias = int | str | None


@dataclass(frozen=True, slots=True)
class TensorType:
    """The type of a tensor. A dimension is a number, null if it is unknown, or a Python expression
    over names with `+ - * // %`, `min`, `max` and `broadcast(a, b)`. A name that is no identifier
    stands in backticks, and a name that starts with `_` is a size that depends on data.
    """

    dtype: str | None
    """The numpy or ml_dtypes name of the element type, or `string`; null if it is unknown."""
    shape: tuple[Size, ...] | None = None
    """The dimensions; null for an unknown rank."""
    sparse: Hidden[bool] = False

    @exported
    def kind(self) -> Literal["tensor", "sparse_tensor"]:
        """Which kind of type this is."""
        return "sparse_tensor" if self.sparse else "tensor"

    def __str__(self) -> str:
        sizes = ["…"] if self.shape is None else ["?" if s is None else str(s) for s in self.shape]
        text = f"{self.dtype or '?'}[{', '.join(sizes)}]"
        return f"sparse<{text}>" if self.sparse else text


@dataclass(frozen=True, slots=True)
class SequenceType:
    """The type of a sequence."""

    elem: ValueType | None
    """The type of the elements; null if nothing is known."""
    length: Omitted[Size] = None
    """The number of elements, or an expression for it; absent if it is unknown."""

    @exported
    def kind(self) -> Literal["sequence"]:
        """Which kind of type this is."""
        return "sequence"

    def __str__(self) -> str:
        return f"sequence<{self.elem or '?'}>" + (
            "" if self.length is None else f" of {self.length}"
        )


@dataclass(frozen=True, slots=True)
class OptionalType:
    """The type of a value that may be absent."""

    elem: ValueType | None
    """The type of the value when it is present; null if nothing is known."""

    @exported
    def kind(self) -> Literal["optional"]:
        """Which kind of type this is."""
        return "optional"

    def __str__(self) -> str:
        return f"optional<{self.elem or '?'}>"


@dataclass(frozen=True, slots=True)
class MapType:
    """The type of a map."""

    key: str | None
    """The element type of the keys; null if it is unknown."""
    value: ValueType | None
    """The type of the values; null if nothing is known."""

    @exported
    def kind(self) -> Literal["map"]:
        """Which kind of type this is."""
        return "map"

    def __str__(self) -> str:
        return f"map<{self.key or '?'}, {self.value or '?'}>"


ValueType: TypeAlias = TensorType | SequenceType | OptionalType | MapType


def clash(actual: ValueType | None, wanted: ValueType | None) -> str | None:
    """In what two types contradict: kind, dtype or shape. A named size fits any size."""
    match actual, wanted:
        case (None, _) | (_, None):
            return None
        case TensorType(dtype, shape), TensorType(wanted_dtype, wanted_shape):
            if wanted_dtype not in (None, dtype):
                return "dtype"
            if shape is None or wanted_shape is None:
                return None
            sizes = zip(shape, wanted_shape, strict=False)
            differ = any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in sizes)
            return "shape" if differ or len(shape) != len(wanted_shape) else None
        case (SequenceType(a), SequenceType(b)) | (OptionalType(a), OptionalType(b)):
            return clash(a, b)
        case MapType(key, TensorType(dtype)), MapType(wanted_key, item):
            return "dtype" if wanted_key not in (None, key) else clash(TensorType(dtype), item)
    return "kind"


def unshaped(described: ValueType | None) -> ValueType | None:
    """A type without its shapes and lengths."""
    match described:
        case TensorType(dtype):
            return TensorType(dtype)
        case SequenceType(elem) | OptionalType(elem):
            return type(described)(unshaped(elem))
        case MapType(key, value):
            return MapType(key, unshaped(value))
    return None
