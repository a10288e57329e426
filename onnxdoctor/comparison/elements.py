"""Compares two tensors element by element, and works out the tolerance of each element."""

from __future__ import annotations

from functools import cached_property
from math import inf, sqrt

import numpy as np

from onnxdoctor.comparison import parts, policy
from onnxdoctor.comparison.forms import Paired
from onnxdoctor.comparison.policy import BY_DTYPE, EXACT, Meaning, Policy, coarsest
from onnxdoctor.core.comparison import Comparison, Worst
from onnxdoctor.model.arrays import Array, distances, dtype_of, is_float, widened
from onnxdoctor.rewrite.rounding import LARGEST


class Elements:
    """The errors between two tensors, and which of their elements are past the tolerance.

    `actual` and `expected` hold 0 wherever either tensor is not finite, or both hold a mask value.
    """

    actual: Array
    expected: Array

    def __init__(self, pair: Paired, rules: Policy, *, by_parts: bool) -> None:
        """With `by_parts`, the absolute tolerance follows the scale of each row and column.

        Without it, one absolute tolerance serves the whole tensor, which is quicker.
        """
        self.pair, self._rules, self._by_parts = pair, rules, by_parts
        _, actual, expected = pair
        self.is_float = is_float(expected)
        own = (BY_DTYPE.get(dtype_of(side), EXACT) for side in (actual, expected))
        self.precision = coarsest(rules.precision, *own) if self.is_float else EXACT
        self.clash: Array | None = None  # where strings differ, or a NaN or an Inf is unmatched
        self.large: Array | None = None  # where the expected value is far larger than the rest
        self.atol = rules.tolerance.atol or 0.0
        self._moved = 0.0  # the largest sum of squared changes in any one rerun
        if self.is_float:
            self._prepare(widened(actual), widened(expected))
            self.errors = np.asarray(np.abs(self.actual - self.expected))
        else:
            self.errors = np.asarray(distances(widened(actual), widened(expected)))
            is_text = dtype_of(expected) == "string"
            self.clash = self.errors > 0 if is_text else None
            self.actual, self.expected = (
                np.zeros(side.shape) if is_text else side.astype(np.float64) for side in pair[1:]
            )
        self.allowed: Array | float = 0.0
        self.failing = self.errors > 0 if self.clash is None else self.clash | (self.errors > 0)
        if self.failing.any():
            self.allowed = self._tolerated = self._tolerance()
            self._judge()

    def _prepare(self, actual: Array, expected: Array) -> None:
        kind = np.result_type(actual, expected)
        actual, expected = actual.astype(kind, copy=False), expected.astype(kind, copy=False)
        finite = np.isfinite(actual) & np.isfinite(expected)
        known = expected if finite.all() else np.where(np.isfinite(expected), expected, 0)
        self.large = parts.outsized(known) if self._by_parts or self._has_masks else None
        masked = self._masked(actual, expected)
        if not finite.all():
            is_open = np.isnan(expected) if self._rules.nan_is_open else False
            self.clash = ~(finite | masked | is_open) & (distances(actual, expected) > 0)
        if not (counted := finite & ~masked).all():
            actual, expected = (np.where(counted, side, 0) for side in (actual, expected))
        self.actual, self.expected = actual, expected

    @property
    def _has_masks(self) -> bool:
        return self._rules.meaning is Meaning.SCORES or self._rules.is_copy

    def _masked(self, actual: Array, expected: Array) -> Array:
        """Returns where both tensors hold a mask value (a very low number), which counts as equal.

        Any two mask values are equal as scores. In a copy of lower precision, they are equal only
        if float16 cannot hold the expected one.
        """
        if not self._has_masks or expected.dtype.kind != "f":
            return np.array(False)
        is_mask = np.isneginf(expected) if self.large is None else self.large | np.isinf(expected)
        bound = policy.MASKED if self._rules.meaning is Meaning.SCORES else -LARGEST
        return np.asarray(is_mask & (expected <= bound) & (actual <= policy.MASKED))

    @property
    def small(self) -> Array | None:
        """Where the entries are not `large`, or None if no entry is large."""
        return None if self.large is None else ~self.large

    @property
    def rtol(self) -> float:
        given = self._rules.tolerance.rtol
        return self.precision.rtol if given is None else given

    @cached_property
    def spread(self) -> float | None:
        """How much the expected entries vary, if they share a far larger offset; otherwise None."""
        axis = self._rules.class_axis
        is_axis = -self.expected.ndim <= axis < self.expected.ndim
        return parts.spread_about_offset(self.expected, self.small, axis if is_axis else -1)

    def _tolerance(self) -> Array:
        sizes, given = np.abs(self.expected), self._rules.tolerance
        if given.atol is not None or not self.is_float:
            return np.asarray(self.atol + self.rtol * sizes)
        scale = sizes if self.large is None else np.where(self.large, 0, sizes)
        scale = parts.local_scale(scale) if self._by_parts else scale.mean(dtype=np.float64)
        relative = self.rtol * sizes
        if self._by_parts and given.rtol is None and self.spread:
            varying = policy.APART * self.spread
            narrow = np.maximum(self.rtol * varying, 2 * self.precision.step * sizes)
            relative, scale = np.minimum(relative, narrow), np.minimum(scale, varying)
        floor = min(self.precision.floor, self.rtol) * scale
        if self._by_parts and not self.precision.is_reduced and given.rtol is None:
            usual = (self.errors / (floor + relative / policy.APART)).ravel()
            if np.square(usual, where=self.errors.ravel() > 0, out=usual * 0).mean() < 1:
                floor = floor * policy.STRAY
        self.atol = float(np.max(floor))
        return np.asarray(relative + floor)

    def _judge(self) -> None:
        self.failing = self.errors > self.allowed
        if self.clash is not None:
            self.failing = self.failing | (self.clash & (self.allowed < inf))

    def allow_for(self, rerun: Paired) -> None:
        """Widens each element's tolerance by how far rounding errors moved it in a rerun."""
        moves = np.asarray(distances(widened(rerun.actual), widened(rerun.expected)))
        if moves.shape == self.errors.shape and self.failing.any():
            margin = policy.ELEMENT_MARGIN * moves if self.is_float else np.where(moves, inf, 0)
            self.allowed = np.maximum(self.allowed, self._tolerated + margin)
            self._moved = max(self._moved, float(np.square(moves).sum()))
            # In a quantised model, a value that tips to the next integer moves every element a
            # little. These allowances must not add up to a large error, so the total is limited
            # too.
            is_within = sqrt(self.sums[3]) <= policy.WHOLE_MARGIN * sqrt(self._moved)
            if is_within or not self.precision.is_reduced:
                self._judge()

    @cached_property
    def sums(self) -> Array:
        return parts.sums(self.actual.ravel(), self.expected.ravel())

    def figures(self) -> Comparison:
        is_text, sizes = dtype_of(self.pair.expected) == "string", np.abs(self.expected)
        return Comparison(
            compared=self.errors.size,
            differing=int(np.count_nonzero(self.failing)),
            max_abs_error=0.0 if is_text else float(self.errors.max(initial=0)),
            max_rel_error=float((self.errors / sizes).max(initial=0, where=sizes > 0)),
            worst=self._worst() if self.failing.any() else None,
            sums=tuple(self.sums[:4].tolist()),
            rtol=self.rtol,
            atol=self.atol,
            noise=min(self.precision.limit * policy.ROUNDING_SHARE, self.rtol),
        )

    def _worst(self) -> Worst:
        """Returns the element that is furthest past its tolerance.

        Its excess is infinite if it is an unmatched NaN or Inf, or a different string.
        """
        ratio = np.where(np.asarray(self.allowed) > 0, self.errors / self.allowed, self.errors)
        excess = np.where(self.failing, np.minimum(ratio, np.finfo(np.float32).max), -1)
        if self.clash is not None:
            excess = np.where(self.clash & self.failing, inf, excess)
        at, (place, actual, expected) = int(excess.argmax()), self.pair
        index = [int(n) for n in np.unravel_index(at, excess.shape)]
        ours, theirs = (widened(side.ravel()[at : at + 1]).item() for side in (actual, expected))
        return Worst(f"{place}{index or ''}", ours, theirs, float(excess.flat[at]))
