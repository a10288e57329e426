"""How long models take, and how two of them compare. Plain data."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple

LEAST_MEMORY = 1 << 20  # bytes; below this, the allocator's own steps decide the figure


class TokenTimes(NamedTuple):
    """Of a model that generates text."""

    first: float  # seconds until the first token
    each: float  # seconds for each later one

    def to_json(self) -> dict[str, float]:
        return {"first_token_seconds": self.first, "tokens_per_second": 1 / self.each}


class Timing(NamedTuple):
    laps: tuple[float, ...]  # the seconds of one run, in each round of the timer
    memory: int | None = None  # the bytes that its session holds at its peak
    tokens: TokenTimes | None = None

    @property
    def seconds(self) -> float:
        """The median, by nearest rank."""
        return sorted(self.laps)[(len(self.laps) - 1) // 2]

    @property
    def spread(self) -> tuple[float, float]:
        """The middle half of the laps lies between these."""
        ranked, quarter = sorted(self.laps), len(self.laps) // 4
        return ranked[quarter], ranked[-1 - quarter]


class Pace(StrEnum):
    FASTER = "faster"
    SLOWER = "slower"
    UNCLEAR = "no clear difference"


class OperatorTimes(NamedTuple):
    op_type: str
    a: float  # seconds in a run
    b: float


class Speed(NamedTuple):
    """The second model against the first."""

    a: Timing
    b: Timing
    interval: tuple[float, float]  # of the ratio
    pace: Pace
    operators: tuple[OperatorTimes, ...] = ()  # that account for the difference, the most first

    @property
    def ratio(self) -> float:
        return self.b.seconds / self.a.seconds

    @property
    def memory_ratio(self) -> float | None:
        ours, theirs = self.a.memory, self.b.memory
        if ours is None or theirs is None or min(ours, theirs) < LEAST_MEMORY:
            return None
        return theirs / ours

    def to_json(self) -> dict[str, Any]:
        sides = self.a, self.b
        return {
            "seconds": [side.seconds for side in sides],
            "spread": [[*side.spread] for side in sides],
            "rounds": len(self.a.laps),
            "ratio": self.ratio,
            "interval": [*self.interval],
            "verdict": self.pace.value,
            "memory_bytes": [side.memory for side in sides],
            "memory_ratio": self.memory_ratio,
            "generation": [side.tokens.to_json() for side in sides if side.tokens] or None,
            "operators": [{"op_type": op, "seconds": [a, b]} for op, a, b in self.operators],
        }
