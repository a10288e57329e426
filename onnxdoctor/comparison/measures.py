"""The figures that gates test: the relative error and the cosine of each sample and each part."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison import parts, policy
from onnxdoctor.comparison.elements import Elements
from onnxdoctor.comparison.policy import Meaning, Policy
from onnxdoctor.comparison.scores import agreement, are_shares
from onnxdoctor.core.comparison import Agreement
from onnxdoctor.model.arrays import Array
from onnxdoctor.support.wording import series

_SMALL, _CENTRED = " in the entries that are not masked or large", " without the common offset"


class Measure(NamedTuple):
    where: str  # words to follow the figure in a sentence, such as " in column 4"
    error: float
    cosine: float

    @staticmethod
    def of(where: str, sums: Array, least: float = 0.0) -> Measure:
        """Computes a Measure from the result of `parts.sums`.

        The expected values' sum of squares is raised to `least` if it is smaller, so that a nearly
        blank result does not have a huge relative error.
        """
        actual, expected, product, gap, _ = sums.tolist()
        shared = max(least - expected, 0)
        actual, expected, product = actual + shared, expected + shared, product + shared
        error = sqrt(gap / expected) if 0 < expected < inf else float(gap > 0)
        is_directed = 0 < actual * expected < inf
        cosine = product / sqrt(actual) / sqrt(expected) if is_directed else float(not gap)
        return Measure(where, error, cosine)


class Measures:
    """The running sums for one output.

    Each part, such as a column, is pooled over all samples, since one sample may have too few
    elements in it.
    """

    def __init__(self, rules: Policy) -> None:
        self._rules = rules
        self._samples: dict[str, Array] = {}
        self._parts: dict[str, Array] = {}
        self._columns: dict[tuple[int, int, int], Array] = {}  # by rank, axis and length
        self._filled: dict[tuple[int, int, int], Array] = {}  # each column's count of nonzeros

    def add(self, sample: str, elements: Sequence[Elements], *, by_parts: bool) -> Agreement | None:
        """Adds one sample. Returns its top-1 agreement if the output holds scores or labels."""
        for part in elements if by_parts else ():
            self._samples[sample] = self._samples.get(sample, 0) + part.sums
            self._add_parts(part)
        if len(elements) != 1:
            return None
        (only,), rules = elements, self._rules
        if rules.meaning is Meaning.LABELS and (count := only.errors.size):
            same = count - int(np.count_nonzero(only.errors))
            return Agreement(count, same, np.nan, np.nan)
        is_scores = rules.meaning is Meaning.SCORES
        return agreement(*only.pair[1:], rules.class_axis) if is_scores else None

    def _add_parts(self, part: Elements) -> None:
        actual, expected, rules = part.actual, part.expected, self._rules
        is_scores = rules.meaning is Meaning.SCORES
        if (small := part.small) is not None:
            self._pool(_SMALL, parts.sums(actual[small], expected[small]))
        if is_scores and are_shares(expected, rules.class_axis):
            return  # an unlikely class has small probabilities, which are not a scale of their own
        if is_scores and part.spread and not 0 <= expected.min() <= expected.max() <= 1:
            a, e = (x - parts.row_means(x, small, rules.class_axis) for x in (actual, expected))
            kept = ... if small is None else small
            self._pool(_CENTRED, parts.sums(a[kept], e[kept]))
        for axis, length in enumerate(expected.shape if expected.size else ()):
            if length > 1 and axis not in rules.free_axes:
                key, others = (expected.ndim, axis, length), {*range(expected.ndim)} - {axis}
                self._columns[key] = self._columns.get(key, 0) + parts.sums(actual, expected, axis)
                self._filled[key] = self._filled.get(key, 0) + (expected != 0).sum((*others,))

    def _pool(self, where: str, sums: Array) -> None:
        self._parts[where] = self._parts.get(where, 0) + sums

    def of_samples(self, blank: float) -> Iterator[Measure]:
        """Yields a Measure for each sample.

        If a sample's values are smaller than `blank` times the usual size, its error is taken
        relative to the usual size.
        """
        powers = sorted(sums[1] / max(sums[4], 1) for sums in self._samples.values())
        for name, sums in self._samples.items():
            usual = powers[len(powers) * 3 // 4] * sums[4]
            least = usual if sums[1] < blank**2 * usual else 0.0
            yield Measure.of(f" on `{name}`" if len(self._samples) > 1 else "", sums, least)

    def of_parts(self) -> Iterator[Measure]:
        yield from (Measure.of(where, sums) for where, sums in self._parts.items())
        for key, group in self._groups():
            rank, axis, _ = key
            noun = "column" if axis == rank - 1 else "channel"
            where = f" in {noun}{'s' if len(group) > 1 else ''} {_ranges(group)}"
            yield Measure.of(where, self._columns[key][:, group].sum(1))

    @property
    def mixes_scales(self) -> bool:
        """Whether columns on the class axis have different scales, as boxes beside scores do."""
        axis = self._rules.class_axis
        return _SMALL not in self._parts and any(
            axis in (at, at - rank) for (rank, at, _), _ in self._groups()
        )

    def _groups(self) -> Iterator[tuple[tuple[int, int, int], Array]]:
        """Yields each group of columns that has a scale of its own, with the key of its axis.

        Columns that are mostly 0, as after a Relu, are small only by chance and are usually left
        out.
        """
        each_if_narrow = self._rules.meaning is not Meaning.SCORES
        for key, columns in self._columns.items():
            for group in parts.column_groups(columns, each_if_narrow=each_if_narrow):
                filled = self._filled[key][group].sum()
                is_narrow = key[2] <= policy.MAX_NARROW and filled >= policy.MIN_ROWS
                if is_narrow or 2 * filled > columns[4, group].sum():
                    yield key, group


def _ranges(places: Array) -> str:
    runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
    return series((f"{r[0]} to {r[-1]}" if len(r) > 1 else r[0] for r in runs), limit=3)
