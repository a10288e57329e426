"""Says what a difference looks like, such as the same values in another order."""

import numpy as np

from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.policy import Policy
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.model.arrays import Array, distances, widened
from onnxdoctor.runtime.options import Tolerance

RESHAPED = "it has the expected values, in another shape"
REORDERED = "it has the expected values, in another order"


def resemblance(actual: Array, expected: Array, found: Comparison) -> str | None:
    a, e = (widened(part).reshape(-1) for part in (actual, expected))
    if a.size != e.size or a.size < 2 or a.dtype.kind not in "fiu" or a.dtype != e.dtype:
        return None
    limits = Tolerance(found.rtol, found.atol) if found.is_measured else Tolerance()

    def is_expected(guess: Array, wanted: Array = e) -> bool:
        return bool(
            compare(guess.astype(e.dtype), wanted, Policy(tolerance=limits, zeros_count=True)).match
        )

    if is_expected(a):
        return RESHAPED
    if is_expected(np.sort(a), np.sort(e)):
        return REORDERED
    if a.dtype.kind != "f":
        return "the integers that differ are off by one" if distances(a, e).max() == 1 else None
    if not found.is_bounded:
        return None
    x, y = a.astype(np.float64), e.astype(np.float64)
    if (shift := float((x - y).mean())) and is_expected(x - shift):
        return f"it is what was expected, shifted by {shift:.4g}"
    factor = float((x * y).sum() / (y * y).sum()) if y.any() else 0.0
    return (
        f"it is {factor:.4g} times what was expected"
        if factor and is_expected(x / factor)
        else None
    )
