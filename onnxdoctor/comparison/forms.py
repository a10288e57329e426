"""Pairs up the tensors in two values, which must agree in kind, element type, length and shape."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from onnxdoctor.core.valuetypes import unshaped
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, dtype_of
from onnxdoctor.runtime.values import MapValue, OptionalValue, SequenceValue, Value, type_of

_KINDS = {SequenceValue: "a sequence", OptionalValue: "an optional", MapValue: "a map"}


class FormError(Exception):
    def __init__(self, aspect: str, detail: str) -> None:
        self.aspect, self.detail = aspect, detail

    @property
    def follows_data(self) -> bool:
        """Whether the mismatch could come from the data, as a different number of detections
        does."""
        return self.aspect in ("shape", "length")


class Paired(NamedTuple):
    place: str  # where the tensors are in the values: `[2]` for an item of a sequence
    actual: Array
    expected: Array


def paired(actual: Value, expected: Value, *, any_width: bool = False) -> list[Paired]:
    """Returns the matching tensors of two values. Raises FormError at the first mismatch.

    With `any_width`, different float types are not a mismatch.
    """
    return list(_pairs(actual, expected, "", any_width))


def _pairs(actual: Value, expected: Value, place: str, any_width: bool) -> Iterator[Paired]:
    subject = f"item {place}" if place else "it"

    def require(aspect: str, ours: object, theirs: object, verb: str = "is") -> None:
        if ours != theirs:
            raise FormError(aspect, f"{subject} {verb} {ours}, not {theirs}")

    require("kind", *(_KINDS.get(type(value), "a tensor") for value in (actual, expected)))
    if isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
        if not (any_width and {dtype_of(actual), dtype_of(expected)} <= dtypes.FLOATS):
            require("dtype", dtype_of(actual), dtype_of(expected))
        require("shape", list(actual.shape), list(expected.shape), "has shape")
        yield Paired(place, actual, expected)
        return
    kinds = (str(unshaped(type_of(value))).replace("[…]", "") for value in (actual, expected))
    require("dtype", *kinds)
    if isinstance(actual, SequenceValue) and isinstance(expected, SequenceValue):
        require("length", len(actual.items), len(expected.items), "has length")
        for index, items in enumerate(zip(actual.items, expected.items, strict=True)):
            yield from _pairs(*items, f"{place}[{index}]", any_width)
    elif isinstance(actual, OptionalValue) and isinstance(expected, OptionalValue):
        require("length", *("empty" if v.item is None else "filled" for v in (actual, expected)))
        if actual.item is not None and expected.item is not None:
            yield from _pairs(actual.item, expected.item, place, any_width)
    elif isinstance(actual, MapValue) and isinstance(expected, MapValue):
        require("keys", sorted(actual.keys.tolist()), sorted(expected.keys.tolist()), "has keys")
        yield Paired(place, *(side.values[side.keys.argsort()] for side in (actual, expected)))
