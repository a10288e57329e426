"""What a value holds, in a few numbers and in a few words."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import Any, NamedTuple

import numpy as np

from onnxdoctor.runtime.values import Array, Value, dtype_of, tensors_in, type_of, widened
from onnxdoctor.valuetypes import ValueType
from onnxdoctor.wording import json_number

CHUNK = 1 << 20  # elements that are worked on at once
MAX_LISTED = 6  # elements that are shown one by one
MAX_TEXT = 24


class Summary(NamedTuple):
    type: ValueType
    size: int = 0
    least: float | None = None  # these three are of the finite elements
    greatest: float | None = None
    mean: float | None = None
    nans: int = 0
    infs: int = 0
    elements: tuple[Any, ...] | None = None  # where they are few
    histogram: tuple[int, ...] = ()  # equal bins from `least` to `greatest`

    @property
    def content(self) -> str:
        """As in `= [1, 2]` or `in -3.1 to 2.7, 4 NaN`; empty where there is nothing to say."""
        if self.elements:
            listed = ", ".join(map(show, self.elements))
            return f"= {listed}" if len(self.elements) == 1 else f"= [{listed}]"
        words = [f"{n:,} {what}" for n, what in ((self.nans, "NaN"), (self.infs, "Inf")) if n]
        if self.least is not None:
            if self.least != self.greatest:
                words.insert(0, f"{show(self.least)} to {show(self.greatest)}")
            else:
                words.insert(0, f"{'' if words else 'all '}{show(self.least)}")
        return f"({', '.join(words)})" if words else ""

    def __str__(self) -> str:
        return f"{self.type} {self.content}".rstrip()

    def statistics(self) -> dict[str, Any]:
        """For JSON."""
        extremes = {"min": self.least, "max": self.greatest, "mean": self.mean}
        counts = {"nan": self.nans, "inf": self.infs}
        return {"count": self.size} | {k: json_number(v) for k, v in extremes.items()} | counts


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
        if dtype_of(tensor) != "string":
            flat = tensor.reshape(-1)
            for start in range(0, flat.size, CHUNK):
                piece = widened(flat[start : start + CHUNK])
                yield np.abs(piece) if piece.dtype.kind == "c" else piece


@np.errstate(all="ignore")
def summarise(value: Value, bins: int = 0) -> Summary:
    least, greatest, total = inf, -inf, 0.0
    finite = nans = infs = 0
    for piece in pieces(value):
        sound = _finite(piece)
        if missing := piece.size - sound.size:
            found = int(np.isnan(piece).sum())
            nans, infs = nans + found, infs + missing - found
        if sound.size:
            least, greatest = min(least, sound.min().item()), max(greatest, sound.max().item())
            finite, total = finite + sound.size, total + float(sound.sum(dtype=np.float64))
    size = sum(tensor.size for tensor in tensors_in(value))
    few = isinstance(value, np.ndarray) and size <= MAX_LISTED
    elements = (
        tuple(widened(value).ravel().tolist()) if few and isinstance(value, np.ndarray) else None
    )
    if not finite:
        return Summary(type_of(value), size, nans=nans, infs=infs, elements=elements)
    counts = _histogram(value, least, greatest, bins) if bins else ()
    mean = total / finite
    return Summary(type_of(value), size, least, greatest, mean, nans, infs, elements, counts)


def _finite(piece: Array) -> Array:
    if piece.dtype.kind != "f" or (sound := np.isfinite(piece)).all():
        return piece
    kept: Array = piece[sound]
    return kept


def _histogram(value: Value, least: float, greatest: float, bins: int) -> tuple[int, ...]:
    span = greatest / 2 - least / 2  # halved, since the whole may overflow
    if span <= 0:
        return ()
    counts = np.zeros(bins, np.int64)
    for piece in pieces(value):
        shares = (_finite(piece).astype(np.float64) / 2 - least / 2) / span
        counts += np.bincount((shares * bins).astype(np.intp).clip(0, bins - 1), minlength=bins)
    return tuple(counts.tolist())
