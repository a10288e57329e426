"""How two values compare: for `run --expect` and `diff` alike."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import Any, NamedTuple

from onnxdoctor.support.wording import json_number


class Worst(NamedTuple):
    """The element that is furthest past its tolerance."""

    place: str  # as in `[0, 3]`; in a sequence, `[item][0, 3]`
    actual: Any
    expected: Any
    excess: float  # its error, in tolerances


@dataclass(frozen=True)
class Comparison:
    """The errors are over the elements that are finite on both sides."""

    aspect: str | None = None  # the first to differ: kind, dtype, length, shape, keys or values
    detail: str = ""  # the difference in words
    doubt: str | None = None  # why nothing can be said, if so; empty where that is said elsewhere
    compared: int = 0  # elements
    differing: int = 0
    max_abs_error: float = 0.0
    max_rel_error: float = 0.0
    worst: Worst | None = None
    sums: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)  # of a*a, e*e, a*e and (a-e)**2
    rtol: float = 0.0
    atol: float = 0.0
    noise: float = 0.0  # an `error` below this is what rounding alone would leave

    @property
    def match(self) -> bool | None:
        return self.aspect is None if self.doubt is None else None

    @property
    def is_measured(self) -> bool:
        """Whether the elements were compared."""
        return self.doubt is None and self.aspect in (None, "values")

    @property
    def is_bounded(self) -> bool:
        """Whether the forms agree, and each NaN and Inf is where the other side has the same."""
        return self.aspect is None or (self.worst is not None and self.worst.excess < inf)

    @property
    def reason(self) -> str | None:
        """What the figures do not tell."""
        return self.doubt or (None if self.is_bounded else self.detail)

    @property
    def cosine(self) -> float | None:
        actual, expected, product, _ = self.sums
        return product / sqrt(actual) / sqrt(expected) if 0 < actual * expected < inf else None

    @property
    def error(self) -> float:
        """The length of the difference, as a share of the length of what was expected."""
        _, expected, _, error = self.sums
        if not self.is_bounded:
            return inf
        return sqrt(error / expected) if 0 < expected < inf else float(self.aspect is not None)

    def to_json(self) -> dict[str, Any]:
        figures = {
            "max_abs_error": self.max_abs_error,
            "max_rel_error": self.max_rel_error,
            "relative_error": self.error,
            "cosine_similarity": self.cosine,
            "rtol": self.rtol,
            "atol": self.atol,
        }
        verdict = {"match": self.match, "reason": self.reason, "differs_in": self.aspect}
        # `run` and `diff` were released with their own names for the two counts.
        counts = dict.fromkeys(("compared", "elements"), self.compared)
        counts |= dict.fromkeys(("differing", "mismatched"), self.differing)
        return (
            verdict
            | counts
            | {k: json_number(v) if self.is_measured else None for k, v in figures.items()}
        )
