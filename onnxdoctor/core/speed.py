"""How long models take, and how two of them compare. Plain data."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, NamedTuple

from onnxdoctor.support.records import Count, Hidden, Key, exported
from onnxdoctor.support.wording import duration

LEAST_MEMORY = 1 << 20  # bytes; a smaller figure only shows the allocator's own steps


class TokenTimes(NamedTuple):
    """How fast a model generates text."""

    first: Annotated[float, Key("first_token_seconds")]
    """The seconds until the first token."""
    each: Hidden[float]  # the seconds for each later token

    @exported
    def tokens_per_second(self) -> float:
        """The rate at which the tokens after the first one come."""
        return 1 / self.each


def token_times(*sides: TokenTimes) -> str:
    """The times of one model in words, or those of two with an arrow between them."""
    firsts = " → ".join(duration(side.first) for side in sides)
    rates = " → ".join(f"{1 / side.each:,.1f}" for side in sides)
    return f"the first token after {firsts}, and then {rates} tokens a second"


class Timing(NamedTuple):
    laps: tuple[float, ...]  # the seconds of one run, in each round of the timer
    memory: int | None = None  # the bytes that its session holds at its peak
    tokens: TokenTimes | None = None

    @property
    def seconds(self) -> float:
        """The median of the laps, by nearest rank."""
        return sorted(self.laps)[(len(self.laps) - 1) // 2]

    @property
    def spread(self) -> tuple[float, float]:
        """The lower and the upper quartile of the laps."""
        ranked, quarter = sorted(self.laps), len(self.laps) // 4
        return ranked[quarter], ranked[-1 - quarter]


class Pace(StrEnum):
    """Whether the second of two models is faster than the first."""

    FASTER = "faster"
    SLOWER = "slower"
    UNCLEAR = "no clear difference"


class OperatorTimes(NamedTuple):
    """The time that each of two models spends in one operator."""

    op_type: str
    """The operator."""
    a: Hidden[float]  # seconds in a run
    b: Hidden[float]

    @exported
    def seconds(self) -> tuple[float, float]:
        """The seconds in one run of each model."""
        return self.a, self.b


class Speed(NamedTuple):
    """The speed of a second model against a first. A pair has the first model's figure first."""

    a: Hidden[Timing]
    b: Hidden[Timing]
    interval: tuple[float, float]
    """The ends of the interval in which `ratio` lies."""
    pace: Annotated[Pace, Key("verdict")]
    """Whether the second model is faster or slower than the first."""
    operators: tuple[OperatorTimes, ...] = ()
    """The operators that account for the difference, the largest part first."""

    @exported
    def ratio(self) -> float:
        """The second model's time over the first one's."""
        return self.b.seconds / self.a.seconds

    @exported
    def memory_ratio(self) -> float | None:
        """The second model's memory over the first one's; null if either is unknown or too small to
        measure."""
        ours, theirs = self.a.memory, self.b.memory
        if ours is None or theirs is None or min(ours, theirs) < LEAST_MEMORY:
            return None
        return theirs / ours

    @exported
    def seconds(self) -> tuple[float, float]:
        """The median time of one run of each model."""
        return self.a.seconds, self.b.seconds

    @exported
    def spread(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The lower and the upper quartile of each model's times."""
        return self.a.spread, self.b.spread

    @exported
    def rounds(self) -> Count:
        """How many times each model was timed."""
        return len(self.a.laps)

    @exported
    def memory_bytes(self) -> tuple[int | None, int | None]:
        """The most memory that each model's session held; null if it was not measured."""
        return self.a.memory, self.b.memory

    @exported
    def generation(self) -> list[TokenTimes] | None:
        """How fast each model generates text; null if neither does."""
        return [side.tokens for side in (self.a, self.b) if side.tokens] or None
