"""The types of values, as results state them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

# A size is a number, an expression over the names of sizes, or None where it is unknown.
Size: TypeAlias = int | str | None
ValueType: TypeAlias = "TensorType | SequenceType | OptionalType | MapType"


@dataclass(frozen=True, slots=True)
class TensorType:
    dtype: str | None
    shape: tuple[Size, ...] | None = None  # None for an unknown rank
    sparse: bool = False

    def __str__(self) -> str:
        sizes = ["…"] if self.shape is None else ["?" if s is None else str(s) for s in self.shape]
        text = f"{self.dtype or '?'}[{', '.join(sizes)}]"
        return f"sparse<{text}>" if self.sparse else text


@dataclass(frozen=True, slots=True)
class SequenceType:
    elem: ValueType | None
    length: Size = None

    def __str__(self) -> str:
        return f"sequence<{self.elem or '?'}>" + (
            "" if self.length is None else f" of {self.length}"
        )


@dataclass(frozen=True, slots=True)
class OptionalType:
    elem: ValueType | None

    def __str__(self) -> str:
        return f"optional<{self.elem or '?'}>"


@dataclass(frozen=True, slots=True)
class MapType:
    key: str | None
    value: ValueType | None

    def __str__(self) -> str:
        return f"map<{self.key or '?'}, {self.value or '?'}>"


def type_json(described: ValueType | None) -> dict[str, Any] | None:
    match described:
        case TensorType(dtype, shape, sparse):
            kind = "sparse_tensor" if sparse else "tensor"
            return {"kind": kind, "dtype": dtype, "shape": None if shape is None else list(shape)}
        case SequenceType(elem, length):
            known = {} if length is None else {"length": length}
            return {"kind": "sequence", "elem": type_json(elem), **known}
        case OptionalType(elem):
            return {"kind": "optional", "elem": type_json(elem)}
        case MapType(key, value):
            return {"kind": "map", "key": key, "value": type_json(value)}
    return None


def clash(actual: ValueType | None, wanted: ValueType | None) -> str | None:
    """What contradicts: the kind, the dtype or the shape. A named size fits any."""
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
    """The kind and the element type alone."""
    match described:
        case TensorType(dtype):
            return TensorType(dtype)
        case SequenceType(elem) | OptionalType(elem):
            return type(described)(unshaped(elem))
        case MapType(key, value):
            return MapType(key, unshaped(value))
    return None
