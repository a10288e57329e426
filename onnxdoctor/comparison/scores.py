"""Measures how well two sets of scores over classes or tokens agree."""

import numpy as np

from onnxdoctor.core.comparison import Agreement
from onnxdoctor.model.arrays import CHUNK, Array, widened

_MAX_EXPONENT = 80  # `exp` overflows float32 above 88


def are_shares(scores: Array, axis: int) -> bool:
    """Whether the scores are probabilities, rather than logits."""
    if not scores.size or not -scores.ndim <= axis < scores.ndim or scores.min() < 0:
        return False
    totals = scores.sum(axis, np.float64)
    return bool(np.allclose(totals[totals > 0], 1, atol=0.02))


def softmax(logits: Array) -> Array:
    """Returns the softmax along the last axis."""
    shares: Array = np.exp(logits - logits.max(-1, keepdims=True))
    shares /= shares.sum(-1, keepdims=True)
    return shares


def sigmoid(logits: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


@np.errstate(all="ignore")
def agreement(actual: Array, expected: Array, axis: int) -> Agreement | None:
    """Returns the top-1 and top-5 agreement and the KL divergence of two sets of scores.

    Returns None if their shapes differ, or if there is nothing to choose between.
    """
    if actual.shape != expected.shape or not -actual.ndim <= axis < actual.ndim:
        return None
    if (classes := actual.shape[axis]) < 2 or not actual.size:
        return None
    ours, theirs = (np.moveaxis(part, axis, -1).reshape(-1, classes) for part in (actual, expected))
    totals, step, is_shares = np.zeros(4), CHUNK // classes + 1, are_shares(widened(theirs), -1)
    for start in range(0, len(ours), step):
        a, e = (widened(part[start : start + step]) for part in (ours, theirs))
        if not (has_choice := e.max(-1) > e.min(-1)).all():
            a, e = a[has_choice], e[has_choice]
        first = e.argmax(-1)
        above = (~(a <= np.take_along_axis(a, first[:, None], -1))).sum(-1)  # NaN counts as above
        is_same = (a.argmax(-1) == first) & (above == 0)
        logits = (np.log(p.clip(1e-12)) if is_shares else p for p in (a, e))
        totals += len(e), is_same.sum(), (above < min(5, classes)).sum(), _divergence(*logits).sum()
    count, *sums = totals.tolist()
    return Agreement(int(count), *sums) if count else None


def _divergence(actual: Array, expected: Array) -> Array:
    """Returns each row's KL divergence, given logits.

    It is computed from the logits' differences, so that float32 does not lose a small divergence.
    """
    shares = softmax(expected)
    gaps = np.where(shares > 0, actual - expected, 0)
    gaps -= np.einsum("ij,ij->i", shares, gaps)[:, None]
    np.minimum(gaps, _MAX_EXPONENT, out=gaps)
    found: Array = np.log1p(np.einsum("ij,ij->i", shares, np.expm1(gaps) - gaps))
    return found
