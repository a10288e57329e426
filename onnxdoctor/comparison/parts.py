"""Splits a result into parts that each have one scale, so that large values do not hide small ones.

Every function here needs finite numbers.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from string import ascii_letters

import numpy as np

from onnxdoctor.comparison import policy
from onnxdoctor.model.arrays import Array

_LEAST_EXPONENT = -1075  # below the binary exponent of any float64


def outsized(expected: Array) -> Array | None:
    """Marks the entries that are far larger in magnitude than all others, as mask values are.

    Returns None if the magnitudes have no such gap.
    """
    sizes = np.abs(expected)
    if expected.dtype.kind != "f" or sizes.max(initial=0) < policy.LARGE:
        return None
    counts = np.bincount(np.frexp(sizes[sizes > 0])[1] - _LEAST_EXPONENT)
    octaves = [*np.flatnonzero(counts).tolist()]
    for low, high in pairwise(octaves if sizes.all() else [0, *octaves]):
        start = 2.0 ** (high + _LEAST_EXPONENT - 1)
        if start >= policy.LARGE and high - low >= policy.MASK_OCTAVES:
            found: Array = sizes >= start
            is_mask, rest = expected[found].max() < 0, found.size - np.count_nonzero(found)
            if is_mask and (low or start >= -policy.MASKED):
                return found
            if low and rest > 1 and high - low >= policy.LARGE_OCTAVES:
                return found
    return None


def row_means(values: Array, kept: Array | None, axis: int) -> Array:
    """Returns the mean of each row along `axis`, counting only the `kept` entries."""
    where = True if kept is None else kept
    total = values.sum(axis, np.float64, keepdims=True, where=where)
    count = values.shape[axis] if kept is None else kept.sum(axis, keepdims=True).clip(1)
    return np.asarray(total / count, values.dtype)


def spread_about_offset(expected: Array, kept: Array | None, axis: int) -> float | None:
    """Returns how far entries lie from their row's mean, or None unless the means are far
    larger."""
    if expected.dtype.kind != "f" or not expected.ndim or expected.shape[axis] < 2:
        return None
    means, where = row_means(expected, kept, axis), True if kept is None else kept
    offset = float(np.abs(means).mean(dtype=np.float64))
    spread = float(np.abs(expected - means).mean(dtype=np.float64, where=where))
    return spread if 0 < spread * policy.APART < offset else None


def local_scale(sizes: Array) -> Array:
    """Returns a scale for each element: the least of the mean sizes of its row, its column, its
    channel and so on."""
    axes = range(sizes.ndim)
    means = [
        sizes.mean(tuple(other for other in axes if other != axis), np.float64, keepdims=True)
        for axis in axes
    ]
    return np.asarray(reduce(np.minimum, [mean.astype(sizes.dtype) for mean in means] or [sizes]))


def sums(actual: Array, expected: Array, along: int | None = None) -> Array:
    """Returns the sums of `actual**2`, `expected**2`, `actual * expected` and `(actual -
    expected)**2`, and the number of elements.

    With `along`, each of the five is a vector with an entry for each index of that axis.
    """
    axes = ascii_letters[: actual.ndim]
    formula = f"{axes},{axes}->{'' if along is None else axes[along]}"
    wide, gap = np.result_type(actual, np.float64), actual - expected
    pairs = ((actual, actual), (expected, expected), (actual, expected), (gap, gap))
    # `np.vdot` is avoided because its BLAS threads are very slow on a busy machine.
    found = [np.einsum(formula, np.conj(x), y, dtype=wide).real for x, y in pairs]
    count = actual.size // (1 if along is None else actual.shape[along])
    return np.array([*found, np.full_like(found[0], count)])


def column_groups(columns: Array, *, each_if_narrow: bool) -> Iterator[Array]:
    """Yields the groups of columns that share a scale, or nothing if all columns share one.

    `columns` is the result of `sums` along an axis. With `each_if_narrow`, each column of a short
    axis is a group by itself.
    """
    _, squares, _, _, counts = columns
    scales = np.sqrt(squares / counts)
    order = [place for place in np.argsort(scales).tolist() if scales[place] > 0]
    if counts[0] < policy.MIN_ROWS or len(order) < 2:
        return
    ranked = scales[order]
    if each_if_narrow and len(scales) <= policy.MAX_NARROW:
        if ranked[-1] >= policy.APART * ranked[0]:
            yield from (np.array([place]) for place in sorted(order))
    elif (cuts := np.flatnonzero(ranked[1:] >= policy.APART * ranked[:-1]) + 1).size:
        yield from (np.sort(group) for group in np.split(np.array(order), cuts))
