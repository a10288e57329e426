"""What a comparison of answers is given, and what it fills in."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from onnxdoctor.core.answers import Answer
from onnxdoctor.core.measures import Changed
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared


class Asked(NamedTuple):
    """One model and one sample."""

    pipeline: Pipeline
    prepared: Callable[[], Prepared]
    answer: Callable[[], Answer]


@dataclass
class Tally:
    wanted: Collection[str] = ()  # the measures that are needed; none stands for all
    # By measure, each sample's sum and the count of what it is over.
    parts: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    losses: list[tuple[float, float, int]] = field(default_factory=list)  # of A, of B, and tokens
    changed: list[Changed] = field(default_factory=list)
    answers: list[tuple[Answer, Answer]] = field(default_factory=list)  # kept for the end
    is_chaotic: bool = False

    def needs(self, *keys: str) -> bool:
        return not self.wanted or any(key in self.wanted for key in keys)

    def add(self, key: str, total: float, count: float = 1) -> None:
        if count or total:
            self.parts.setdefault(key, []).append((float(total), float(count)))

    def add_answers(
        self, a: Answer, b: Answer, *, is_same: bool, parts_at: int | None = None
    ) -> None:
        self.add("same_answers", is_same)
        if not is_same:
            self.changed.append(Changed(a, b, parts_at))
