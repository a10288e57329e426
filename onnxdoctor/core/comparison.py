"""How two values compare: for `run --expect` and `diff` alike."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf, sqrt
from typing import Annotated, Any, Literal, NamedTuple

from onnxdoctor.core.settings import Gates
from onnxdoctor.support.records import Count, Hidden, Key, Merged, Omitted, Unbounded, exported
from onnxdoctor.support.wording import plural, series

PaddingSide = Literal["right", "left"]


class Worst(NamedTuple):
    """The element that is furthest past its tolerance."""

    place: str  # as in `[0, 3]`; in a sequence, `[item][0, 3]`
    actual: Any
    expected: Any
    excess: float  # its error, as a multiple of its tolerance


class Agreement(NamedTuple):
    """How well two sets of scores over classes or tokens agree, summed over the positions.

    For an output of labels only `top1` is known, and `top5` and `divergence` are NaN.
    """

    positions: int = 0
    top1: float = 0.0
    top5: float = 0.0  # the expected first choice is among the first five
    divergence: float = 0.0  # Kullback-Leibler, from what was expected, in nats

    @property
    def means(self) -> tuple[float, ...]:
        return tuple(total / self.positions for total in self[1:])


class Spread(NamedTuple):
    """The relative error of an output over several samples."""

    samples: Annotated[Count, Key("count")]
    """How many samples were compared."""
    mean_error: Unbounded
    """The mean of the samples' errors."""
    worst: str
    """The name of the sample with the largest error."""
    worst_error: Unbounded
    """The error of the worst sample."""


class Ruling(NamedTuple):
    """The verdict of the gates on an output, which takes the place of the tolerance."""

    match: Hidden[bool]
    reason: Hidden[str | None]
    gates: Merged[Gates]  # only the gates that could measure the output
    default: Hidden[str | None]  # as in "for float16", if the limit on the error is not the user's
    error: Hidden[float]  # the largest of any sample or part

    @exported
    def is_default(self) -> Annotated[bool, Key("default")]:
        """True if `max_error` is the default for the output's precision, and not the user's."""
        return bool(self.default)


class Branches(NamedTuple):
    """How many branches of the If nodes ran."""

    run: Count
    """How many branches ran on at least one sample."""
    total: Count
    """How many branches can run."""


class Coverage(NamedTuple):
    """The inputs that a verdict on two models' outputs rests on."""

    samples: Count = 0
    """The number of sets of inputs on which both sides ran."""
    is_generated: Annotated[bool, Key("generated")] = False
    """Whether the inputs were generated, and not given by the user."""
    sizes: Hidden[
        tuple[tuple[str, int, int], ...]
    ] = ()  # each name, its least size and its greatest
    padding: tuple[PaddingSide, ...] = ()
    """The sides on which sequences were padded."""
    branches: Hidden[tuple[int, int]] = (0, 0)  # how many ran, and how many can
    gaps: tuple[str, ...] = ()
    """What the inputs did not cover, in words."""
    unproven: tuple[str, ...] = ()
    """The outputs that an edit may change, and on which there is no evidence."""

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

    @exported
    def size_ranges(self) -> Annotated[dict[str, tuple[int, int]], Key("sizes")]:
        """The least and the greatest size that each named axis had."""
        return {name: (least, greatest) for name, least, greatest in self.sizes}

    @exported
    def branch_counts(self) -> Annotated[Branches, Key("branches")]:
        """How many branches of the If nodes ran."""
        return Branches(*self.branches)


class ErrorFigures(NamedTuple):
    """The size of a difference. All are None if the elements were not compared."""

    max_abs_error: Unbounded | None = None
    """The largest absolute error of an element; null if the elements were not compared."""
    max_rel_error: Unbounded | None = None
    """The largest error of an element, relative to its expected value."""
    relative_error: Unbounded | None = None
    """The length of the difference, as a share of the length of the expected value."""
    cosine_similarity: Unbounded | None = None
    """The cosine of the angle between the two values, each taken as one vector."""
    rtol: Unbounded | None = None
    """The relative tolerance that the elements were held to."""
    atol: Unbounded | None = None
    """The absolute tolerance that the elements were held to."""


class AgreementFigures(NamedTuple):
    """The means of an `Agreement`. All are None if the elements were not compared."""

    top1_agreement: Unbounded | None = None
    """For scores or labels, the share of positions at which both sides choose the same class."""
    top5_agreement: Unbounded | None = None
    """For scores, the share of positions whose expected class is among the five best."""
    kl_divergence: Unbounded | None = None
    """For scores, the mean Kullback-Leibler divergence from the expected ones, in nats."""


@dataclass(frozen=True)
class Comparison:
    """How one output compares with what was expected, or with the other model's. The errors are
    over the elements that are finite on both sides."""

    aspect: Annotated[str | None, Key("differs_in")] = None
    """The first of `kind`, `dtype`, `length`, `shape`, `keys`, `randomness` and `values` to differ;
    `run` if only one side ran; null if nothing differs."""
    detail: Hidden[str] = ""  # the difference in words
    # Why the values cannot be compared, if they cannot. Empty if the reason is given elsewhere.
    doubt: Hidden[str | None] = None
    compared: Count = 0
    """How many elements were compared."""
    differing: Count = 0
    """How many elements are past the tolerance."""
    max_abs_error: Hidden[float] = 0.0
    max_rel_error: Hidden[float] = 0.0
    worst: Hidden[Worst | None] = None
    # The sums of a*a, e*e, a*e and (a-e)**2, over the actual and the expected elements.
    sums: Hidden[tuple[float, ...]] = (0.0, 0.0, 0.0, 0.0)
    rtol: Hidden[float] = 0.0
    atol: Hidden[float] = 0.0
    noise: Hidden[float] = 0.0  # an `error` below this is what rounding alone would leave
    agreement: Hidden[Agreement | None] = None
    spread: Omitted[Annotated[Spread | None, Key("samples")]] = None
    """The error over the samples, if there were several."""
    ruling: Omitted[Annotated[Ruling | None, Key("gates")]] = None
    """The gates that judged the output, if any took the place of the tolerance."""

    @exported
    def match(self) -> bool | None:
        """Whether the output passes; null if it cannot be compared."""
        if self.ruling:
            return self.ruling.match
        return self.aspect is None if self.doubt is None else None

    @property
    def is_measured(self) -> bool:
        """Whether the elements were compared."""
        return self.doubt is None and self.aspect in (None, "values")

    @property
    def is_bounded(self) -> bool:
        """Whether the types and shapes agree, and both sides have the same NaNs and Infs."""
        return self.aspect is None or (self.worst is not None and self.worst.excess < inf)

    @exported
    def reason(self) -> str | None:
        """What differs, or why nothing can be said, where the figures do not show it."""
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

    @exported
    def error_figures(self) -> Merged[ErrorFigures]:
        if not self.is_measured:
            return ErrorFigures()
        return ErrorFigures(
            self.max_abs_error, self.max_rel_error, self.error, self.cosine, self.rtol, self.atol
        )

    @exported
    def agreement_figures(self) -> Merged[AgreementFigures | None]:
        if self.agreement is None:
            return None
        return AgreementFigures(*self.agreement.means) if self.is_measured else AgreementFigures()


def pooled(first: Comparison, *others: Comparison) -> Comparison:
    """One comparison with the figures of all, and the verdict and the words of `first`."""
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
    """Whether the outputs match. None if no output could be compared, which is not a pass."""
    verdicts = {found.match for found in outputs.values()}
    return False if False in verdicts else True if True in verdicts else None
