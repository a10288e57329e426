"""Attributes as Python values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onnxdoctor.model.onnx_api import pb

_A = pb.AttributeProto
FIELDS: dict[int, str] = {
    _A.FLOAT: "f",
    _A.INT: "i",
    _A.STRING: "s",
    _A.TENSOR: "t",
    _A.GRAPH: "g",
    _A.SPARSE_TENSOR: "sparse_tensor",
    _A.TYPE_PROTO: "tp",
    _A.FLOATS: "floats",
    _A.INTS: "ints",
    _A.STRINGS: "strings",
    _A.TENSORS: "tensors",
    _A.GRAPHS: "graphs",
    _A.SPARSE_TENSORS: "sparse_tensors",
    _A.TYPE_PROTOS: "type_protos",
}
_TYPES = {field: code for code, field in FIELDS.items()}
_LISTS = {_A.FLOATS, _A.INTS, _A.TENSORS, _A.GRAPHS, _A.SPARSE_TENSORS, _A.TYPE_PROTOS}


def type_name(code: int) -> str:
    return _A.AttributeType.Name(code).lower() if code in FIELDS else "untyped"


def filled_types(attribute: pb.AttributeProto) -> list[int]:
    """The types whose fields hold something. A sound attribute has at most one."""
    return [_TYPES[field.name] for field, _ in attribute.ListFields() if field.name in _TYPES]


def type_of(attribute: pb.AttributeProto) -> int:
    return attribute.type or next(iter(filled_types(attribute)), 0)


def value_of(attribute: pb.AttributeProto) -> Any:
    """Strings are decoded and lists become tuples."""
    code = type_of(attribute)
    if code not in FIELDS:
        return None
    value = getattr(attribute, FIELDS[code])
    if code == _A.STRING:
        return _decoded(value)
    if code == _A.STRINGS:
        return tuple(map(_decoded, value[:]))
    return tuple(value[:]) if code in _LISTS else value


def view_of(attribute: pb.AttributeProto) -> Any:
    """As `value_of`, but numbers and strings stay in their list, which may have millions."""
    code = type_of(attribute)
    if code == _A.STRINGS:
        return _Texts(attribute.strings)
    return getattr(attribute, FIELDS[code]) if code in (_A.INTS, _A.FLOATS) else value_of(attribute)


def _decoded(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


class _Texts(Sequence[str]):
    def __init__(self, stored: Sequence[bytes]) -> None:
        self._stored = stored

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, at: Any) -> Any:
        found = self._stored[at]
        if isinstance(found, bytes):
            return _decoded(found)
        return list(map({text: _decoded(text) for text in set(found)}.get, found))


def converted(attribute: pb.AttributeProto, code: int) -> pb.AttributeProto | None:
    """The same numbers as another numeric type, if they can be."""
    numeric = (_A.INT, _A.INTS, _A.FLOAT, _A.FLOATS)
    if attribute.type not in numeric or code not in numeric:
        return None
    value = value_of(attribute)
    numbers = value if isinstance(value, tuple) else (value,)
    if not all(abs(n) < 2**24 and n == int(n) for n in numbers) and code in numeric[:2]:
        return None
    numbers = tuple(map(int if code in numeric[:2] else float, numbers))
    if code not in _LISTS and len(numbers) != 1:
        return None
    content: Any = {FIELDS[code]: numbers if code in _LISTS else numbers[0], "type": code}
    return _A(name=attribute.name, **content)
