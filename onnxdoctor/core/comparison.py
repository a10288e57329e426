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


class Agreement(NamedTuple):
    """Of scores over classes or tokens. The last three are sums over the positions."""

    positions: int = 0
    top1: float = 0.0
    top5: float = 0.0  # the expected first choice is among the first five
    divergence: float = 0.0  # Kullback-Leibler, from what was expected, in nats

    @property
    def means(self) -> tuple[float, ...]:
        return tuple(total / self.positions for total in self[1:])


class Spread(NamedTuple):
    """Over several samples."""

    samples: int
    mean_error: float
    worst: str  # the sample with the largest error
    worst_error: float


class Ruling(NamedTuple):
    """What the gates say, in the place of the tolerance."""

    match: bool | None  # None if none of them applies
    reason: str | None = None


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
    agreement: Agreement | None = None
    spread: Spread | None = None
    ruling: Ruling | None = None

    @property
    def match(self) -> bool | None:
        if self.ruling:
            return self.ruling.match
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
        ruled = self.ruling.reason if self.ruling else None
        return self.doubt or (ruled if self.is_bounded else self.detail)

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
        if self.agreement:
            keys = ("top1_agreement", "top5_agreement", "kl_divergence")
            figures |= dict(zip(keys, self.agreement.means, strict=True))
        verdict: dict[str, Any] = {
            "match": self.match,
            "reason": self.reason,
            "differs_in": self.aspect,
        }
        if self.spread:
            count, mean, name, worst = self.spread
            errors = {"mean_error": json_number(mean), "worst_error": json_number(worst)}
            verdict["samples"] = {"count": count, "worst": name, **errors}
        counts = {"compared": self.compared, "differing": self.differing}
        return (
            verdict
            | counts
            | {k: json_number(v) if self.is_measured else None for k, v in figures.items()}
        )
