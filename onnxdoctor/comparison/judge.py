"""Compares two values: kind, element type, length, shape, and only then the elements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf, sqrt

import numpy as np

from onnxdoctor.comparison.policy import allowance
from onnxdoctor.core.comparison import Comparison, Worst
from onnxdoctor.core.valuetypes import unshaped
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import CHUNK, Array, chunks, distances, dtype_of, is_float, widened
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import (
    MapValue,
    OptionalValue,
    SequenceValue,
    Value,
    tensors_in,
    type_of,
)
from onnxdoctor.support.wording import plural

_KINDS = {SequenceValue: "a sequence", OptionalValue: "an optional", MapValue: "a map"}


class _MismatchError(Exception):
    """Its arguments are an aspect and a detail."""


def compare(
    actual: Value,
    expected: Value,
    tolerance: Tolerance | None = None,
    computed_in: Iterable[str] = (),
) -> Comparison:
    """An element matches if |actual - expected| <= atol + rtol * |expected|; NaN matches NaN."""
    try:
        pairs = list(_pairs(actual, expected, ""))
    except _MismatchError as error:
        return Comparison(*error.args)
    rtol, atol, noise = allowance(expected, tolerance or Tolerance(), computed_in)
    total = Comparison(rtol=rtol, atol=atol, noise=noise)
    for place, ours, theirs in pairs:
        for number, (a, e) in enumerate(zip(chunks(ours), chunks(theirs), strict=True)):
            found, at, excess = _elements(a, e, rtol, atol)
            if found.differing:
                index = [int(n) for n in np.unravel_index(number * CHUNK + at, ours.shape)]
                found = replace(
                    found, worst=Worst(f"{place}{index or ''}", a.item(at), e.item(at), excess)
                )
            total = pooled(total, found)
    if total.worst is None:
        return total
    where = f"at {total.worst.place} " if total.worst.place else ""
    detail = (
        f"{total.differing:,} of {plural(total.compared, 'element')} "
        f"{'differs' if total.differing == 1 else 'differ'}; {where}it is "
        f"{show(total.worst.actual, 9)}, not {show(total.worst.expected, 9)}"
    )
    return replace(total, aspect="values", detail=detail)


@np.errstate(all="ignore")
def estimate(
    actual: Value, expected: Value, tolerance: Tolerance, computed_in: Iterable[str]
) -> Comparison:
    """The `match` and `error` of `compare`, sooner for floats that are equal or far apart."""
    is_plain = isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray)
    if (
        is_plain
        and type_of(actual) == type_of(expected)
        and dtype_of(e := next(tensors_in(expected))) in dtypes.FLOATS
    ):
        rtol, atol, noise = allowance(expected, tolerance, computed_in)
        wanted = widened(e).reshape(-1)
        gap = widened(next(tensors_in(actual))).reshape(-1) - wanted
        length, distance = (float(np.einsum("i,i", part, part)) for part in (wanted, gap))
        if not gap.any():
            return Comparison(noise=noise)
        if length and inf > sqrt(distance) > atol * sqrt(gap.size) + rtol * sqrt(length):
            worst = Worst("", None, None, 1.0)
            return Comparison("values", worst=worst, sums=(0, length, 0, distance), noise=noise)
    return compare(actual, expected, tolerance, computed_in)


def in_one_width(a: Value, b: Value) -> tuple[Value, Value, set[str]]:
    """Floats of two widths as float64, with the types that they had. Others stay as they are."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        kinds = {dtype_of(a), dtype_of(b)}
        if len(kinds) > 1 and kinds <= dtypes.FLOATS:
            return a.astype(np.float64), b.astype(np.float64), kinds
    return a, b, set()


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
    error, clash = distances(ours, theirs), None
    if is_float(ours) and not (finite := np.isfinite(a) & np.isfinite(e)).all():
        clash = ~finite & (error > 0)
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


def pooled(a: Comparison, b: Comparison) -> Comparison:
    return replace(
        a,
        compared=a.compared + b.compared,
        differing=a.differing + b.differing,
        max_abs_error=max(a.max_abs_error, b.max_abs_error),
        max_rel_error=max(a.max_rel_error, b.max_rel_error),
        worst=max(filter(None, (a.worst, b.worst)), key=lambda worst: worst.excess, default=None),
        sums=tuple(x + y for x, y in zip(a.sums, b.sums, strict=True)),
    )
