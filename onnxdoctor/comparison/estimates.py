"""A mean over samples, with its 95% confidence interval."""

from collections.abc import Sequence
from math import sqrt

from onnxdoctor.core.measures import Estimate

_Z = 1.96
_STUDENT = (12.71, 4.30, 3.18, 2.78, 2.57)  # Student's t, for 1 to 5 degrees of freedom


def estimate(parts: Sequence[tuple[float, float]], *, is_share: bool) -> Estimate:
    """Returns the mean per item, with its interval. An item is a token, a word or a box.

    Each of `parts` is one sample's sum and its number of items. The tokens of one text are not
    independent, so the interval comes from the variation between samples.
    """
    total, count = (sum(column) for column in zip(*parts, strict=True))
    mean, spans = total / count, []
    if freedom := len(parts) - 1:
        spread = sum((part - mean * size) ** 2 for part, size in parts) * len(parts) / freedom
        margin = _student(freedom) * sqrt(spread) / count
        spans.append((mean - margin, mean + margin))
    # Eight successes in eight have no variance, but do not prove 100%. Wilson's interval allows for
    # that.
    if is_share and 0 <= mean <= 1:
        wilson = _wilson(mean, count)
        spans = [wilson, *spans] if count > len(parts) else [wilson]
        return Estimate(mean, (max(min(s[0] for s in spans), 0), min(max(s[1] for s in spans), 1)))
    return Estimate(mean, spans[0] if spans else None)


def _student(freedom: int) -> float:
    if freedom <= len(_STUDENT):
        return _STUDENT[freedom - 1]
    return _Z + 2.37 / freedom + 3.3 / freedom**2  # within 0.01 of Student's t


def _wilson(share: float, count: float) -> tuple[float, float]:
    pull = _Z**2 / count
    middle, margin = share + pull / 2, _Z * sqrt((share * (1 - share) + pull / 4) / count)
    return (middle - margin) / (1 + pull), (middle + margin) / (1 + pull)
