"""Whether two values count as the same, and how far apart they are."""

from __future__ import annotations

from math import inf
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


class Verdict(NamedTuple):
    comparison: Comparison
    rtol: float
    atol: float
    noise: float  # an error below this is what rounding alone would leave

    @property
    def is_measured(self) -> bool:
        """Whether the two have the same form, so that their elements could be compared."""
        return self.comparison.aspect in (None, "values")

    @property
    def error(self) -> float:
        """The length of the difference, as a share of the length of the first value."""
        found = self.comparison
        if not self.is_measured or (found.worst and found.worst.excess == inf):
            return inf
        if found.relative_norm is None:  # all zeros on the first side
            return 0.0 if found.match else 1.0
        return found.relative_norm


class Judge:
    def __init__(self, a: Model, b: Model, tolerance: Tolerance) -> None:
        self._tolerance, self._one_model = tolerance, a is b
        ours = Lineage(a)
        self._lineages = ours, ours if a is b else Lineage(b)

    def randomness(self, a: str, b: str) -> str | None:
        """Why two values cannot be expected to agree."""
        node = self._lineages[0].random.get(a) or self._lineages[1].random.get(b)
        return f"it depends on the random {node.label}" if node else None

    def verdict(self, names: tuple[str, str], a: Value, b: Value) -> Verdict:
        first = next(tensors_in(a), None)
        if first is None or not is_float(first):
            return Verdict(compare(b, a, self._tolerance), *tolerance_for("", self._tolerance), 0.0)
        used = [dtype_of(first), *map(Lineage.precision, self._lineages, names)]
        if not self._one_model and _are_floats(a, b):
            assert isinstance(b, np.ndarray)
            used.append(dtype_of(b))
            if first.dtype != b.dtype:  # the static comparison has told of that
                a, b = first.astype(np.float64), b.astype(np.float64)
        rtol, atol = max(tolerance_for(dtype) for dtype in used if dtype)
        is_half = rtol > HALF_RTOL
        noise = rtol / (10 if is_half else 1000)
        # A sum that cancels to nearly 0 keeps the rounding error of its terms.
        atol = max(atol, rtol * _typical(first) / (1 if is_half else 10))
        given = self._tolerance
        if given.rtol is not None:
            rtol, atol = given.rtol, min(atol, given.rtol * _typical(first))
        atol = atol if given.atol is None else given.atol
        return Verdict(compare(b, a, Tolerance(rtol, atol)), rtol, atol, min(noise, rtol))

    def output(self, names: tuple[str, str], a: Value, b: Value) -> OutputMatch:
        verdict = self.verdict(names, a, b)
        found = verdict.comparison
        if found.aspect not in ("kind", "dtype") and (why := self.randomness(*names)):
            return OutputMatch(None, why)
        if not verdict.is_measured:
            return OutputMatch(False, f"on the second side {found.detail}")
        if found.match and isinstance(a, np.ndarray) and (why := _vacuity(a)):
            return OutputMatch(None, why)
        return OutputMatch(
            found.match,
            f"on the second side {found.detail}" if verdict.error == inf else None,
            found.compared,
            found.differing,
            found.max_abs_error,
            found.max_rel_error,
            verdict.error,
            found.cosine,
            verdict.rtol,
            verdict.atol,
        )


def _are_floats(*values: Value) -> bool:
    return all(isinstance(v, np.ndarray) and dtype_of(v) in dtypes.FLOATS for v in values)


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
