"""A list attribute that is too long to copy, such as a column of a tree ensemble."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from onnxdoctor.model.attributes import view_of
from onnxdoctor.model.onnx_api import pb

PIECE = 1 << 12  # entries copied at a time; a longer list is wrapped in a Table

_A = pb.AttributeProto


class Table:
    def __init__(self, attribute: pb.AttributeProto) -> None:
        self._attribute, self._entries = attribute, view_of(attribute)

    @staticmethod
    def of(attribute: pb.AttributeProto) -> Table | None:
        is_list = attribute.type in (_A.INTS, _A.FLOATS, _A.STRINGS)
        return table if is_list and len(table := Table(attribute)) > PIECE else None

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, at: Any) -> Any:
        return self._entries[at]

    @cached_property
    def key(self) -> tuple[object, ...]:
        """A cheap key, from a sample of the entries. Tables that differ rarely share one."""
        sample = self[:: len(self) // PIECE]
        return self._attribute.type, len(self), *(e if e == e else None for e in sample)

    def changed(self, other: Table) -> Iterator[int]:
        """Yields the indices at which two tables of equal length differ. NaN equals NaN."""
        if self._attribute.SerializeToString() == other._attribute.SerializeToString():
            return
        is_retyped = self._attribute.type != other._attribute.type
        for start in range(0, len(self), PIECE):
            ours, theirs = self[start : start + PIECE], other[start : start + PIECE]
            if is_retyped or ours != theirs:
                for at, (a, b) in enumerate(zip(ours, theirs, strict=True), start):
                    if is_retyped or (a != b and (a == a or b == b)):
                        yield at
