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
