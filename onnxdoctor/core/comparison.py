"""How two values compare: for `run --expect` and `diff` alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf, sqrt
from typing import Any, NamedTuple

from onnxdoctor.core.settings import Gates
from onnxdoctor.support.wording import json_number, plural, series


class Worst(NamedTuple):
    """The element that is furthest past its tolerance."""

    place: str  # as in `[0, 3]`; in a sequence, `[item][0, 3]`
    actual: Any
    expected: Any
    excess: float  # its error, in tolerances


class Agreement(NamedTuple):
    """Of scores over classes or tokens. The last three are sums over the positions.

    Of labels only `top1` is known, and the others are NaN.
    """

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

    match: bool
    reason: str | None
    gates: Gates  # those that could measure the output
    default: str | None  # as in "for float16", if the limit on the error is not the user's
    error: float  # the largest of any sample or part


class Coverage(NamedTuple):
    """What a comparison rests on."""

    samples: int = 0
    is_generated: bool = False
    sizes: tuple[tuple[str, int, int], ...] = ()  # each with the least and the greatest
    padding: tuple[str, ...] = ()  # the sides, of "right" and "left"
    branches: tuple[int, int] = (0, 0)  # how many ran, and how many can
    gaps: tuple[str, ...] = ()  # what was not covered
    unproven: tuple[str, ...] = ()  # the outputs that an edit may change without having shown it

    def __str__(self) -> str:
        source = "generated" if self.is_generated else "given"
        said = [f"{plural(self.samples, 'set')} of {source} inputs"]
        varied = (f"{name} {a} to {b}" for name, a, b in self.sizes if a != b)
        said += filter(None, [series(varied, limit=3)])
        if self.padding:
            said.append(f"padding on the {series(self.padding)}")
        if self.branches[1]:
            said.append(f"{self.branches[0]} of {plural(self.branches[1], 'branch', 'branches')}")
        return "; ".join(said)

    def to_json(self) -> dict[str, Any]:
        return {
            "samples": self.samples,
            "generated": self.is_generated,
            "sizes": {name: span for name, *span in self.sizes},
            "padding": list(self.padding),
            "branches": dict(zip(("run", "total"), self.branches, strict=True)),
            "gaps": list(self.gaps),
            "unproven": list(self.unproven),
        }


@dataclass(frozen=True)
class Comparison:
    """The errors are over the elements that are finite on both sides."""

    # The first to differ: kind, dtype, length, shape, keys, randomness or values; or
    # `run`, where only one side ran.
    aspect: str | None = None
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
        if self.ruling:
            return self.ruling.reason
        is_hidden = self.aspect is not None and (not self.rtol or self.error < 10 * self.rtol)
        return self.doubt or (self.detail if is_hidden or not self.is_bounded else None)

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
        if self.ruling:
            gates = {
                key: limit
                for key, limit in self.ruling.gates._asdict().items()
                if limit is not None
            }
            verdict["gates"] = gates | {"default": bool(self.ruling.default)}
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


def pooled(first: Comparison, *others: Comparison) -> Comparison:
    """The figures of all together, with the verdict and the words of the first."""
    every = (first, *others)
    scored = [found.agreement for found in every if found.agreement]
    worst = filter(None, (found.worst for found in every))
    return replace(
        first,
        compared=sum(found.compared for found in every),
        differing=sum(found.differing for found in every),
        max_abs_error=max(found.max_abs_error for found in every),
        max_rel_error=max(found.max_rel_error for found in every),
        worst=max(worst, key=lambda element: element.excess, default=None),
        sums=tuple(map(sum, zip(*(found.sums for found in every), strict=True))),
        agreement=Agreement(*map(sum, zip(*scored, strict=True))) if scored else None,
    )


def agree(outputs: Mapping[str, Comparison]) -> bool | None:
    """None where nothing was compared, which is no pass."""
    verdicts = {found.match for found in outputs.values()}
    return False if False in verdicts else True if True in verdicts else None
