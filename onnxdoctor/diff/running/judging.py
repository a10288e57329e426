"""Whether two values count as the same, and how far apart they are."""

from __future__ import annotations

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from onnxdoctor.diff.results import OutputMatch
from onnxdoctor.diff.running.lineage import Lineage
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Model
from onnxdoctor.runtime.compare import Comparison, compare, tolerance_for
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.values import Array, Value, dtype_of, is_float, tensors_in, widened

SAMPLED = 4096  # elements from which a tensor's typical size is taken
HALF_RTOL = 5e-3  # a tolerance above this is that of a 16-bit type


class Limits(NamedTuple):
    rtol: float
    atol: float
    noise: float  # an error below this is what rounding alone would leave


class Verdict(NamedTuple):
    match: bool
    error: float  # the length of the difference, as a share of the length of the first value
    noise: float
    aspect: str | None = None  # in which the two differ so that their elements cannot be compared
    reason: str | None = None  # for an error without bounds


class Judge:
    def __init__(self, a: Model, b: Model, tolerance: Tolerance) -> None:
        self._tolerance, self._one_model = tolerance, a is b
        ours = Lineage(a)
        self._lineages = ours, ours if a is b else Lineage(b)

    def randomness(self, a: str, b: str) -> str | None:
        """Why two values cannot be expected to agree."""
        node = self._lineages[0].random.get(a) or self._lineages[1].random.get(b)
        return f"it depends on the random {node.label}" if node else None

    def _limits(self, names: tuple[str, str], a: Value, b: Value) -> Limits:
        first, given = next(tensors_in(a), None), self._tolerance
        if first is None or not is_float(first):
            return Limits(*tolerance_for("", given), 0.0)
        used = [dtype_of(first), *map(Lineage.precision, self._lineages, names)]
        used += [dtype_of(b)] if isinstance(b, np.ndarray) else []
        rtol, atol = max(tolerance_for(dtype) for dtype in used if dtype)
        is_half, typical = rtol > HALF_RTOL, _typical(first)
        noise = rtol / (10 if is_half else 1000)
        # A sum that cancels to nearly 0 keeps the rounding error of its terms.
        atol = max(atol, rtol * typical / (1 if is_half else 10))
        if given.rtol is not None:
            rtol, atol = given.rtol, min(atol, given.rtol * typical)
        return Limits(rtol, atol if given.atol is None else given.atol, min(noise, rtol))

    def comparison(self, names: tuple[str, str], a: Value, b: Value) -> tuple[Comparison, Limits]:
        limits = self._limits(names, a, b)
        if (pair := self._floats(a, b)) and pair[0].dtype != pair[1].dtype:
            a, b = (tensor.astype(np.float64) for tensor in pair)
        return compare(b, a, Tolerance(limits.rtol, limits.atol)), limits

    def _floats(self, a: Value, b: Value) -> tuple[Array, Array] | None:
        """Two models may differ in a float's width, which the static comparison has told of."""
        if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
            return None
        kinds = {dtype_of(a), dtype_of(b)}
        return (
            (a, b) if kinds <= dtypes.FLOATS and not (self._one_model and len(kinds) > 1) else None
        )

    def verdict(self, names: tuple[str, str], a: Value, b: Value) -> Verdict:
        pair = self._floats(a, b)
        plain = _by_lengths(*pair, self._limits(names, a, b)) if pair else None
        return plain or _verdict(*self.comparison(names, a, b))

    def output(self, names: tuple[str, str], a: Value, b: Value) -> OutputMatch:
        found, limits = self.comparison(names, a, b)
        verdict = _verdict(found, limits)
        if found.aspect not in ("kind", "dtype") and (why := self.randomness(*names)):
            return OutputMatch(None, why)
        if verdict.aspect:
            return OutputMatch(False, verdict.reason)
        if found.match and isinstance(a, np.ndarray) and (why := _vacuity(a)):
            return OutputMatch(None, why)
        return OutputMatch(
            found.match,
            verdict.reason,
            found.compared,
            found.differing,
            found.max_abs_error,
            found.max_rel_error,
            verdict.error,
            found.cosine,
            limits.rtol,
            limits.atol,
        )


def _verdict(found: Comparison, limits: Limits) -> Verdict:
    aspect = None if found.aspect == "values" else found.aspect
    if aspect or (found.worst and found.worst.excess == inf):
        return Verdict(False, inf, limits.noise, aspect, f"on the second side, {found.detail}")
    of_zeros = 0.0 if found.match else 1.0
    error = of_zeros if found.relative_norm is None else found.relative_norm
    return Verdict(found.match, error, limits.noise)


def _by_lengths(a: Array, b: Array, limits: Limits) -> Verdict | None:
    """Most inner values are equal, or so far apart that no element needs to be looked at."""
    if a.shape != b.shape:
        return None
    ours = widened(a).reshape(-1)
    with np.errstate(all="ignore"):
        gap = widened(b).reshape(-1) - ours
        length, distance = (sqrt(np.einsum("i,i", part, part)) for part in (ours, gap))
    if not gap.any():
        return Verdict(True, 0.0, limits.noise)
    is_far = inf > distance > limits.atol * sqrt(a.size) + limits.rtol * length
    return Verdict(False, distance / length, limits.noise) if is_far and length else None


def _typical(tensor: Array) -> float:
    """The median magnitude, without what looks like a mask."""
    sizes = np.abs(widened(tensor.reshape(-1)[:: tensor.size // SAMPLED + 1]))
    sizes = np.sort(sizes[sizes < 1e4])
    return float(sizes[(sizes.size - 1) // 2]) if sizes.size else 0.0


def _vacuity(tensor: Array) -> str | None:
    """Why two equal tensors prove nothing."""
    if not tensor.size:
        return "it has no elements for these inputs"
    is_void = is_float(tensor) and np.isnan(widened(tensor)).all()
    return "it is all NaN on both sides" if is_void else None
