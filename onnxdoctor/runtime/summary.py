"""What a value holds, in a few numbers and in a few words."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np

from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.model.arrays import Array, chunks, dtype_of, widened
from onnxdoctor.model.statistics import Statistics, finite, measure
from onnxdoctor.runtime.values import Value, tensors_in, type_of
from onnxdoctor.support.records import Count, Hidden, Key, Merged

MAX_LISTED = 6  # elements that are shown one by one
MAX_TEXT = 24
NAN, POSITIVE, NEGATIVE = "NaN", "Inf", "-Inf"
NON_FINITE_TESTS: dict[str, Callable[[Array], Array]] = {
    NAN: np.isnan,
    POSITIVE: np.isposinf,
    NEGATIVE: np.isneginf,
}


class Summary(NamedTuple):
    """Statistics of the elements of a value."""

    type: Hidden[ValueType]
    size: Annotated[Count, Key("count")] = 0
    """How many elements the value has."""
    numbers: Merged[Statistics] = Statistics()
    elements: Hidden[tuple[Any, ...] | None] = None  # None unless they are few
    histogram: Hidden[tuple[int, ...]] = ()  # equal bins from `least` to `greatest`

    @property
    def content(self) -> str:
        """As in `= [1, 2]` or `in -3.1 to 2.7, 4 NaN`; empty where there is nothing to say."""
        if self.elements:
            listed = ", ".join(map(show, self.elements))
            return f"= {listed}" if len(self.elements) == 1 else f"= [{listed}]"
        words = [
            f"{n:,} {what}"
            for n, what in ((self.numbers.nans, "NaN"), (self.numbers.infs, "Inf"))
            if n
        ]
        if self.numbers.least is not None:
            if self.numbers.least != self.numbers.greatest:
                words.insert(0, f"{show(self.numbers.least)} to {show(self.numbers.greatest)}")
            else:
                words.insert(0, f"{'' if words else 'all '}{show(self.numbers.least)}")
        return f"({', '.join(words)})" if words else ""

    @property
    def has_non_finite(self) -> bool:
        return bool(self.numbers.nans or self.numbers.infs)

    def __str__(self) -> str:
        return f"{self.type} {self.content}".rstrip()


def show(element: Any, digits: int = 4) -> str:
    if isinstance(element, str):
        return repr(element if len(element) <= MAX_TEXT else element[:MAX_TEXT] + "…")
    if isinstance(element, int):
        return str(element).lower()
    whole = isinstance(element, float) and element.is_integer() and abs(element) < 1e6
    text = str(int(element)) if whole else f"{element:.{digits}g}"
    return text.replace("nan", "NaN").replace("inf", "Inf")


def pieces(value: Value) -> Iterator[Array]:
    """The numbers in a value, flat and a few at a time."""
    for tensor in tensors_in(value):
        for piece in chunks(tensor) if dtype_of(tensor) != "string" else ():
            yield np.abs(piece) if piece.dtype.kind == "c" else piece


def summarise(value: Value, bins: int = 0) -> Summary:
    found, size = measure(pieces(value)), sum(tensor.size for tensor in tensors_in(value))
    few = isinstance(value, np.ndarray) and size <= MAX_LISTED
    elements = tuple(widened(next(tensors_in(value))).ravel().tolist()) if few else None
    counts = _histogram(value, found.least or 0, found.greatest or 0, bins) if bins else ()
    return Summary(type_of(value), size, found, elements, counts)


@np.errstate(all="ignore")
def _histogram(value: Value, least: float, greatest: float, bins: int) -> tuple[int, ...]:
    span = greatest / 2 - least / 2  # halved, since the whole may overflow
    if span <= 0:
        return ()
    counts = np.zeros(bins, np.int64)
    for piece in pieces(value):
        shares = (finite(piece).astype(np.float64) / 2 - least / 2) / span
        counts += np.bincount((shares * bins).astype(np.intp).clip(0, bins - 1), minlength=bins)
    return tuple(counts.tolist())


def kinds_in(value: Value) -> list[str]:
    found: set[str] = set()
    for piece in pieces(value):
        if piece.dtype.kind == "f" and not np.isfinite(piece).all():
            found.update(kind for kind, test in NON_FINITE_TESTS.items() if test(piece).any())
    return [kind for kind in NON_FINITE_TESTS if kind in found]
