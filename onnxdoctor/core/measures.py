"""How two models compare in the terms of their task, and the gates on that. Plain data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import isfinite
from typing import Annotated, Any, NamedTuple

from onnxdoctor.core.answers import Answer
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.records import Count, Hidden, Key, Merged, Omitted, Unbounded, exported
from onnxdoctor.support.wording import did_you_mean, quoted


class Kind(NamedTuple):
    label: str
    is_share: bool = True  # from 0 to 1, and shown in percent


MEASURES = {  # by their keys, in the order in which a report shows them
    "same_answers": Kind("same answers"),
    "word_error_rate": Kind("word error rate"),
    "perplexity_ratio": Kind("perplexity, as a ratio", is_share=False),
    "top1_agreement": Kind("top-1 agreement"),
    "top5_overlap": Kind("top-5 overlap"),
    "kl_divergence": Kind("KL divergence", is_share=False),
    "tokens_in_common": Kind("tokens before the texts part", is_share=False),
    "cosine": Kind("cosine", is_share=False),
    "neighbours_kept": Kind("nearest neighbours kept"),
    "boxes_kept": Kind("boxes kept"),
    "boxes_lost": Kind("boxes lost, in each picture", is_share=False),
    "boxes_new": Kind("boxes new, in each picture", is_share=False),
}


Interval = tuple[Unbounded, Unbounded]


class Estimate(NamedTuple):
    value: float
    interval: Interval | None = None  # the 95% interval, which one sample may not give


def shown(key: str, value: float) -> str:
    if key in MEASURES and MEASURES[key].is_share:
        return f"{value:.1%}".replace(".0%", "%")
    return (
        f"{value:.6g}" if key == "cosine" else f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    )


class Limit(NamedTuple):
    measure: str
    is_least: bool
    value: float

    def __str__(self) -> str:
        side = "least" if self.is_least else "most"
        return f"`{self.measure}` of at {side} {shown(self.measure, self.value)}"

    def allows(self, value: float) -> bool:
        return value >= self.value if self.is_least else value <= self.value


def limits_of(at_least: Mapping[str, Any], at_most: Mapping[str, Any]) -> tuple[Limit, ...]:
    """Each mapping has a number, or its text, for a measure's key. Raises DoctorError."""
    found = []
    for is_least, given in ((True, at_least), (False, at_most)):
        for name, text in given.items():
            key = str(name).strip().replace("-", "_")
            if key not in MEASURES:
                hint = did_you_mean(key, MEASURES) or f"; choose from {', '.join(MEASURES)}"
                raise DoctorError(f"`{name}` is not a measure{hint}")
            found.append(Limit(key, is_least, _number(key, str(text).strip())))
    return tuple(found)


def _number(key: str, text: str) -> float:
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = float("nan")
    if not isfinite(number) or (MEASURES[key].is_share and not 0 <= number <= 1):
        example = "a share such as 0.95 or 95%" if MEASURES[key].is_share else "a number"
        raise DoctorError(f"the gate on `{key}` must be {example}, not `{text}`")
    return number


class Changed(NamedTuple):
    """A sample to which two models give different answers."""

    a: Answer
    """The first model's answer."""
    b: Answer
    """The second model's answer."""
    parts_at: Count | None = None
    """For generated text, how many tokens the two answers share before they part."""

    @exported
    def sample(self) -> str:
        """The name of the sample."""
        return self.a.sample


class Intervals(NamedTuple):
    """The ends of the 95% interval of each measure."""

    measures: Merged[dict[str, Interval | None]]
    """The interval of the measure with this key; null if the samples are too few to give one."""
    perplexity: Omitted[tuple[Interval | None, Interval | None] | None] = None
    """The interval of each model's perplexity, the first model's first."""


class TaskMeasures(NamedTuple):
    """How two models compare on real samples, in the measures that fit their task."""

    task: Annotated[str, Key("name")]
    """The name of the task."""
    samples: Count
    """How many samples were measured."""
    measures: Hidden[Mapping[str, Estimate]]
    perplexity: Hidden[tuple[Estimate, Estimate] | None] = None
    changed: tuple[Changed, ...] = ()
    """The samples whose answer changed."""
    limits: Hidden[tuple[Limit, ...]] = ()
    # Free generation is chaotic: a near tie at one token changes all that follows.
    is_chaotic: Hidden[bool] = False
    has_other_gates: Hidden[bool] = False  # the user has set gates on the tensors

    def require_limits(self) -> None:
        """Raises DoctorError for a gate on a measure that the task lacks, which must not pass."""
        for limit in self.limits:
            if limit.measure not in self.measures:
                has = quoted(self.measures)
                raise DoctorError(f"`{limit.measure}` is not measured here; {self.task} has {has}")

    @exported
    def failures(self) -> list[str]:
        """The gates that the answers miss, in words; with no gate, a changed answer fails."""
        found = ((limit, self.measures[limit.measure].value) for limit in self.limits)
        missed = [
            f"{shown(g.measure, v)} misses the gate, {g}" for g, v in found if not g.allows(v)
        ]
        is_open = self.limits or self.has_other_gates or self.is_chaotic
        if self.changed and not is_open and "same_answers" in self.measures:
            return [f"{len(self.changed):,} of {self.samples:,} answers changed"]
        return missed

    def doubts(self) -> Iterator[str]:
        """A message for each gate that is met by the value but not by its whole interval."""
        for limit in self.limits:
            value, interval = self.measures[limit.measure]
            if limit.allows(value) and not (interval and all(map(limit.allows, interval))):
                yield f"the gate, {limit}, is met, but too few samples stand behind that"

    @exported
    def values(self) -> Merged[dict[str, Unbounded]]:
        """The value of a measure, under the name that `--at-least` and `--at-most` take, such as
        `same_answers`, `top1_agreement` or `kl_divergence`."""
        return {key: estimate.value for key, estimate in self.measures.items()}

    @exported
    def perplexities(
        self,
    ) -> Omitted[Annotated[tuple[Unbounded, Unbounded] | None, Key("perplexity")]]:
        """For language models, the perplexity of each, the first model's first."""
        return self.perplexity and (self.perplexity[0].value, self.perplexity[1].value)

    @exported
    def intervals(self) -> Intervals:
        """The 95% interval of each measure."""
        pair = self.perplexity and (self.perplexity[0].interval, self.perplexity[1].interval)
        return Intervals({key: estimate.interval for key, estimate in self.measures.items()}, pair)
