"""Measures how far two weights of one shape differ, chunk by chunk. Importing this loads numpy."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np

from onnxdoctor.diff.results import Drift
from onnxdoctor.model.arrays import Array, distances


class Measured(NamedTuple):
    drift: Drift
    old: Any  # the old value of the element that changed most
    new: Any


def measure(a: Iterator[Array], b: Iterator[Array], shape: tuple[int, ...]) -> Measured | None:
    """Compares two weights, given as chunks. Gives None if the data is empty or incomplete."""
    seen = changed = position = 0
    largest, old, new = 0.0, None, None
    for ours, theirs in _in_step(a, b):
        (moved,) = np.nonzero(ours != theirs)
        gaps = distances(ours[moved], theirs[moved])
        if gaps.size and gaps.max() > largest:
            largest, at = float(gaps.max()), int(moved[gaps.argmax()])
            position, old, new = seen + at, ours.item(at), theirs.item(at)
        seen, changed = seen + ours.size, changed + int(np.count_nonzero(gaps))
    if seen != prod(shape) or not seen:
        return None
    index = tuple(map(int, np.unravel_index(position, shape)))
    return Measured(Drift(seen, changed, largest, index), old, new)


def _in_step(a: Iterator[Array], b: Iterator[Array]) -> Iterator[tuple[Array, Array]]:
    """Cuts two streams of chunks into pairs of equal length."""
    ours, theirs = next(a, None), next(b, None)
    while ours is not None and theirs is not None:
        size = min(ours.size, theirs.size)
        yield ours[:size], theirs[:size]
        ours = ours[size:] if size < ours.size else next(a, None)
        theirs = theirs[size:] if size < theirs.size else next(b, None)
