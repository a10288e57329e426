"""Compares two values: kind, element type, length, shape, and only then the elements."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np

from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.summary import CHUNK, show
from onnxdoctor.runtime.values import (
    Array,
    MapValue,
    OptionalValue,
    SequenceValue,
    Value,
    dtype_of,
    is_float,
    type_of,
    unshaped,
)
from onnxdoctor.wording import json_number, plural

# (rtol, atol). Types of 8 bits or fewer are coarser than any error worth passing, so are exact.
# float64 is not held to its own precision, as attributes and some kernels are only float32.
TOLERANCES = {
    "float64": (1e-5, 1e-7),
    "complex128": (1e-5, 1e-7),
    "float32": (1e-3, 1e-5),
    "complex64": (1e-3, 1e-5),
    "float16": (1e-2, 1e-3),
    "bfloat16": (4e-2, 1e-2),
}
_KINDS = {SequenceValue: "a sequence", OptionalValue: "an optional", MapValue: "a map"}


class Worst(NamedTuple):
    """The element that is furthest past its tolerance."""

    place: str  # as in `[0, 3]`; in a sequence, `[item][0, 3]`
    actual: Any
    expected: Any
    excess: float  # its error, in tolerances


@dataclass(frozen=True)
class Comparison:
    """The errors are over the elements that are finite on both sides."""

    aspect: str | None = None  # the first to differ: kind, dtype, length, shape, keys or values
    detail: str = ""  # the difference in words
    compared: int = 0  # elements
    differing: int = 0
    max_abs_error: float = 0.0
    max_rel_error: float = 0.0
    worst: Worst | None = None
    sums: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)  # of a*a, e*e, a*e and (a-e)**2

    @property
    def match(self) -> bool:
        return self.aspect is None

    @property
    def non_finite_match(self) -> bool:
        """Whether each NaN and Inf is where the other side has the same."""
        return self.match or (self.worst is not None and self.worst.excess < inf)

    @property
    def cosine(self) -> float | None:
        actual, expected, product, _ = self.sums
        return product / sqrt(actual) / sqrt(expected) if 0 < actual * expected < inf else None

    @property
    def relative_norm(self) -> float | None:
        """The length of the error as a share of the length of what was expected."""
        _, expected, _, error = self.sums
        return sqrt(error / expected) if 0 < expected < inf else None

    def to_json(self) -> dict[str, Any]:
        measured = self.aspect in (None, "values")
        return {
            "match": self.match,
            "differs_in": self.aspect,
            "compared": self.compared,
            "differing": self.differing,
            "max_abs_error": json_number(self.max_abs_error) if measured else None,
            "max_rel_error": json_number(self.max_rel_error) if measured else None,
        }


class _MismatchError(Exception):
    """Its arguments are an aspect and a detail."""


def tolerance_for(dtype: str, given: Tolerance | None = None) -> tuple[float, float]:
    rtol, atol = TOLERANCES.get(dtype, (0.0, 0.0))
    given = given or Tolerance()
    return (rtol if given.rtol is None else given.rtol, atol if given.atol is None else given.atol)


def compare(actual: Value, expected: Value, tolerance: Tolerance | None = None) -> Comparison:
    """An element matches if |actual - expected| <= atol + rtol * |expected|; NaN matches NaN."""
    try:
        pairs = list(_pairs(actual, expected, ""))
    except _MismatchError as error:
        return Comparison(*error.args)
    total = Comparison()
    for place, ours, theirs in pairs:
        limits = tolerance_for(dtype_of(ours), tolerance)
        flat_ours, flat_theirs = ours.reshape(-1), theirs.reshape(-1)
        for start in range(0, ours.size, CHUNK):
            piece = slice(start, start + CHUNK)
            found, at, excess = _elements(flat_ours[piece], flat_theirs[piece], *limits)
            if found.differing:
                index = [int(n) for n in np.unravel_index(start + at, ours.shape)]
                items = flat_ours.item(start + at), flat_theirs.item(start + at)
                found = replace(found, worst=Worst(f"{place}{index or ''}", *items, excess))
            total = _merged(total, found)
    if total.worst is None:
        return total
    where = f"at {total.worst.place} " if total.worst.place else ""
    detail = (
        f"{total.differing:,} of {plural(total.compared, 'element')} "
        f"{'differs' if total.differing == 1 else 'differ'}; {where}it is "
        f"{show(total.worst.actual, 9)}, not {show(total.worst.expected, 9)}"
    )
    return replace(total, aspect="values", detail=detail)


def _pairs(actual: Value, expected: Value, place: str) -> Iterator[tuple[str, Array, Array]]:
    subject = f"item {place}" if place else "it"

    def require(aspect: str, ours: object, theirs: object, verb: str = "is") -> None:
        if ours != theirs:
            raise _MismatchError(aspect, f"{subject} {verb} {ours}, not {theirs}")

    require("kind", *(_KINDS.get(type(value), "a tensor") for value in (actual, expected)))
    if isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
        require("dtype", dtype_of(actual), dtype_of(expected))
        require("shape", list(actual.shape), list(expected.shape), "has shape")
        yield place, actual, expected
        return
    kinds = (str(unshaped(type_of(value))).replace("[…]", "") for value in (actual, expected))
    require("dtype", *kinds)
    if isinstance(actual, SequenceValue) and isinstance(expected, SequenceValue):
        require("length", len(actual.items), len(expected.items), "has length")
        for index, items in enumerate(zip(actual.items, expected.items, strict=True)):
            yield from _pairs(*items, f"{place}[{index}]")
    elif isinstance(actual, OptionalValue) and isinstance(expected, OptionalValue):
        require("length", *("empty" if v.item is None else "filled" for v in (actual, expected)))
        if actual.item is not None and expected.item is not None:
            yield from _pairs(actual.item, expected.item, place)
    elif isinstance(actual, MapValue) and isinstance(expected, MapValue):
        require("keys", sorted(actual.keys.tolist()), sorted(expected.keys.tolist()), "has keys")
        yield place, actual.values[actual.keys.argsort()], expected.values[expected.keys.argsort()]


@np.errstate(all="ignore")
def _elements(
    ours: Array, theirs: Array, rtol: float, atol: float
) -> tuple[Comparison, int, float]:
    """Also the position of the worst element, and its excess."""
    if dtype_of(ours) == "string":
        wrong = ours != theirs
        return Comparison(compared=ours.size, differing=int(wrong.sum())), int(wrong.argmax()), inf
    wide = np.complex128 if ours.dtype.kind == "c" else np.float64
    a, e = ours.astype(wide), theirs.astype(wide)
    if ours.dtype.kind in "iu":  # float64 cannot tell large integers apart
        gap = np.maximum(ours, theirs).astype(np.uint64) - np.minimum(ours, theirs).astype(
            np.uint64
        )
        error = gap.astype(np.float64)
    else:
        error = np.abs(a - e)
    clash = None
    if is_float(ours) and not (finite := np.isfinite(a) & np.isfinite(e)).all():
        clash = ~finite & (a != e) & ~(np.isnan(a) & np.isnan(e))
        a, e, error = (np.where(finite, part, 0) for part in (a, e, error))
    size = np.abs(e)
    allowed = atol + rtol * size
    excess = np.where(error > allowed, error / (allowed if rtol or atol else 1), 0)
    if clash is not None:
        excess[clash] = inf
    at = int(excess.argmax())
    found = Comparison(
        compared=ours.size,
        differing=int(np.count_nonzero(excess)),
        max_abs_error=float(error.max()),
        max_rel_error=float((error / size).max(initial=0, where=size > 0)),
        # Not `vdot`, whose BLAS threads crawl on a busy machine.
        sums=tuple(
            float(np.einsum("i,i", x.conj().ravel(), y.ravel()).real)
            for x, y in ((a, a), (e, e), (a, e), (error, error))
        ),
    )
    return found, at, float(excess[at])


def _merged(a: Comparison, b: Comparison) -> Comparison:
    return Comparison(
        compared=a.compared + b.compared,
        differing=a.differing + b.differing,
        max_abs_error=max(a.max_abs_error, b.max_abs_error),
        max_rel_error=max(a.max_rel_error, b.max_rel_error),
        worst=max(filter(None, (a.worst, b.worst)), key=lambda worst: worst.excess, default=None),
        sums=tuple(x + y for x, y in zip(a.sums, b.sums, strict=True)),
    )
