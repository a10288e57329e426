"""Turns records, which are dataclasses and NamedTuples, into JSON.

Each field of a record is a key, unless its annotation says otherwise:

    Hidden[T]                  is left out
    Omitted[T]                 is absent while it has its default, or None if it has no default
    Annotated[T, Key("name")]  has another name in JSON
    Merged[T]                  gives its keys to the parent. T is a record, a mapping or a tuple
                               of records, and may be None

A property is a key if it is declared with `@exported`, and its return type takes the same marks.
`scripts/generate_schema.py` describes each key with the docstring of its field or property.

pydantic and msgspec are not used because they resolve every annotation, which would import numpy
before `check` starts, and because they turn a NamedTuple into a list.
"""

from __future__ import annotations

import ast
import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from functools import cache, partial
from math import isfinite
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")

# These keys say what an object is, so they come first. A file of saved values is recognised by it.
_LEADING = ("path", "status", "kind")


class Mark(Enum):
    HIDDEN = auto()
    OMITTED = auto()
    MERGED = auto()
    COUNT = auto()
    UNBOUNDED = auto()


class Key(NamedTuple):
    name: str


Hidden: TypeAlias = Annotated[T, Mark.HIDDEN]
Omitted: TypeAlias = Annotated[T, Mark.OMITTED]
Merged: TypeAlias = Annotated[T, Mark.MERGED]
# Only the schema tells these two from int and float.
Count: TypeAlias = Annotated[int, Mark.COUNT]  # never negative
Unbounded: TypeAlias = Annotated[float, Mark.UNBOUNDED]  # may be NaN or Inf, so null in JSON

if TYPE_CHECKING:  # a type checker would lose the return type through a subclass of `property`
    exported = property
else:

    class exported(property):
        """A property that is a key of its record's JSON."""


class Member(NamedTuple):
    """A field or a property that is part of a record's JSON."""

    attribute: str
    key: str
    is_merged: bool
    is_omitted: bool
    default: Any
    owner: type  # the class that declares it
    annotation: Any  # as it is written, so usually a string


def to_json(value: Any) -> Any:
    """The value as dicts, lists and scalars. A float that is not finite becomes None."""
    kind: type = type(value)
    return value if kind in _SCALARS else _converter(kind)(value)


def is_record(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")


@cache
def members(record: type) -> tuple[Member, ...]:
    """The exported fields and properties of a class, in the order of their keys."""
    defaults = _defaults(record)
    declared = {
        name: (owner, annotation)
        for owner in reversed(record.__mro__)
        for name, annotation in _declarations(owner, defaults)
    }
    found = []
    for name, (owner, annotation) in declared.items():
        marks = _marks(annotation, vars(sys.modules[owner.__module__]))
        if Mark.HIDDEN not in marks:
            key = next((mark.name for mark in marks if isinstance(mark, Key)), name)
            flags = Mark.MERGED in marks, Mark.OMITTED in marks
            found.append(Member(name, key, *flags, defaults.get(name), owner, annotation))
    return tuple(sorted(found, key=lambda member: member.key not in _LEADING))


_SCALARS = frozenset({str, int, bool, type(None)})


@cache
def _converter(kind: type) -> Callable[[Any], Any]:
    if is_record(kind):
        return partial(_record_to_json, [member[:5] for member in members(kind)])
    if issubclass(kind, Enum):
        return lambda member: member.value
    if issubclass(kind, float):
        return lambda number: float(number) if isfinite(number) else None
    if issubclass(kind, str | int):
        return lambda scalar: scalar
    if issubclass(kind, Mapping):
        return lambda mapping: {key: to_json(item) for key, item in mapping.items()}
    if issubclass(kind, tuple | list):
        return lambda items: [item if type(item) in _SCALARS else to_json(item) for item in items]
    raise TypeError(f"`{kind.__name__}` has no JSON form")


def _record_to_json(plan: list[tuple[str, str, bool, bool, Any]], record: Any) -> dict[str, Any]:
    content = {}
    for attribute, key, is_merged, is_omitted, default in plan:
        value = getattr(record, attribute)
        if is_omitted and value == default:
            continue
        if not is_merged:
            content[key] = value if type(value) in _SCALARS else to_json(value)
        elif converted := to_json(value):
            for part in converted if isinstance(converted, list) else [converted]:
                content.update(part)
    return content


def _defaults(record: Any) -> dict[str, Any]:
    """The default of every field of a record, with None for a field that has no default."""
    if not dataclasses.is_dataclass(record):
        return {name: record._field_defaults.get(name) for name in record._fields}
    found: dict[str, Any] = {}
    for field in dataclasses.fields(record):
        if field.default_factory is not dataclasses.MISSING:
            found[field.name] = field.default_factory()
        else:
            found[field.name] = None if field.default is dataclasses.MISSING else field.default
    return found


def _declarations(owner: type, fields: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The name and annotation of each field and exported property in the body of a class."""
    for name, annotation in inspect.get_annotations(owner).items():
        if name in fields:  # a NamedTuple wraps each string in a ForwardRef
            yield name, getattr(annotation, "__forward_arg__", annotation)
    for name, attribute in vars(owner).items():
        if isinstance(attribute, exported):
            yield name, attribute.fget.__annotations__["return"]


def _marks(annotation: Any, namespace: dict[str, Any]) -> list[Any]:
    """The marks round a type. The type itself is not evaluated, as it may not be imported."""
    if not isinstance(annotation, str):
        return [*getattr(annotation, "__metadata__", ())]
    marks: list[Any] = []
    node = ast.parse(annotation, mode="eval").body
    while isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
        wrapper = namespace.get(node.value.id)
        if wrapper is Annotated and isinstance(node.slice, ast.Tuple):
            node, *written = node.slice.elts
            marks += (eval(ast.unparse(mark), namespace) for mark in written)
        elif aliased := getattr(wrapper, "__metadata__", ()):
            node = node.slice
            marks += aliased
        else:
            break
    return marks
