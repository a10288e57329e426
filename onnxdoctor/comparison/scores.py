"""Scores over classes or tokens, and how far two sets of them agree."""

import re
from collections.abc import Collection
from math import isfinite

import numpy as np

from onnxdoctor.comparison.judge import estimate
from onnxdoctor.core.comparison import Agreement
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import CHUNK, Array, widened
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.values import Value

LOST = 10.0  # the harm to an output that is no longer finite, or of a run that fails
_MAX_EXPONENT = 80  # float32 ends at 88
_SCORES = re.compile(r"logit|prob|score|class|pred", re.IGNORECASE)
_FEATURES = re.compile(r"embed|hidden|feat|pool|state|present|box", re.IGNORECASE)


def class_axes(analysis: Analysis, stated: Collection[str] = ()) -> dict[str, int]:
    """The outputs that are scores, by their maker or their name, or since they are `stated`."""
    main, found = analysis.model.main, {}
    for name in main.outputs:
        value, maker = analysis.value(main, name), main.producers.get(name)
        if value is None or dtype_in(value) not in dtypes.FLOATS:
            continue
        rank = len(shape_in(value))
        if maker and maker.op_type in ("Softmax", "LogSoftmax") and maker.attribute("axis"):
            found[name] = maker.setting("axis")
            continue
        is_head = maker is not None and (
            maker.op_type in ("Softmax", "LogSoftmax")
            or (rank == 2 and (maker.op_type in ("Gemm", "MatMul") or traits_of(maker).adds))
        )
        if name in stated or ((is_head or _SCORES.search(name)) and not _FEATURES.search(name)):
            found[name] = 1 if rank > 3 else -1  # a map of classes has them before its sides
    return found


@np.errstate(all="ignore")
def agreement(actual: Array, expected: Array, axis: int) -> Agreement | None:
    """None where there is nothing to choose between."""
    if actual.shape != expected.shape or not -actual.ndim <= axis < actual.ndim:
        return None
    if (classes := actual.shape[axis]) < 2 or not actual.size:
        return None
    ours, theirs = (np.moveaxis(part, axis, -1).reshape(-1, classes) for part in (actual, expected))
    totals, step = np.zeros(3), CHUNK // classes + 1
    are_shares = theirs.min() >= 0 and np.allclose(theirs.sum(-1, np.float64), 1, atol=0.02)
    for start in range(0, len(ours), step):
        a, e = (widened(part[start : start + step]) for part in (ours, theirs))
        first = e.argmax(-1)
        above = (~(a <= np.take_along_axis(a, first[:, None], -1))).sum(-1)  # NaN counts as above
        is_same = (a.argmax(-1) == first) & (above == 0)
        logits = (np.log(p.clip(1e-12)) if are_shares else p for p in (a, e))
        totals += is_same.sum(), (above < min(5, classes)).sum(), _divergence(*logits).sum()
    return Agreement(len(ours), *totals.tolist())


def _divergence(actual: Array, expected: Array) -> Array:
    """From the logits' differences, in a form that float32 does not lose when they are small."""
    shares = np.exp(expected - expected.max(-1, keepdims=True))
    shares /= shares.sum(-1, keepdims=True)
    gaps = np.where(shares > 0, actual - expected, 0)
    gaps -= np.einsum("ij,ij->i", shares, gaps)[:, None]
    np.minimum(gaps, _MAX_EXPONENT, out=gaps)
    found: Array = np.log1p(np.einsum("ij,ij->i", shares, np.expm1(gaps) - gaps))
    return found


def harm(actual: Value, expected: Value, axis: int | None) -> float:
    """Both measures grow with the square of an error, so that independent ones add up."""
    scored = None
    if axis is not None and isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
        scored = agreement(actual, expected, axis)
    found = (
        scored.means[2] if scored else estimate(actual, expected, Tolerance(0, 0), ()).error ** 2
    )
    return min(max(found, 0), LOST) if isfinite(found) else LOST
