"""How two models compare in the terms of their task, and the gates on that. Plain data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import isfinite
from typing import Any, NamedTuple

from onnxdoctor.core.answers import Answer
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, json_number, quoted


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


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None = None  # of 95%; one sample may give none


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
    """Each is from a measure's key to a number, or to a text of one. Raises DoctorError."""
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
    a: Answer
    b: Answer
    parts_at: int | None = None  # for generated text, the count of tokens that the two share

    def to_json(self) -> dict[str, Any]:
        sides = {"a": self.a.to_json(), "b": self.b.to_json()}
        return {"sample": self.a.sample, **sides, "parts_at": self.parts_at}


class TaskMeasures(NamedTuple):
    task: str
    samples: int
    measures: Mapping[str, Estimate]
    perplexity: tuple[Estimate, Estimate] | None = None
    changed: tuple[Changed, ...] = ()
    limits: tuple[Limit, ...] = ()
    # Free generation is chaotic: a near tie at one token changes all that follows.
    is_chaotic: bool = False
    has_other_gates: bool = False  # the user has said, on the tensors, how near is near enough

    def require_limits(self) -> None:
        """A gate that measures nothing must not pass."""
        for limit in self.limits:
            if limit.measure not in self.measures:
                has = quoted(self.measures)
                raise DoctorError(f"`{limit.measure}` is not measured here; {self.task} has {has}")

    @property
    def failures(self) -> list[str]:
        """The gates that are missed. With no gate at all, an answer must not change."""
        found = ((limit, self.measures[limit.measure].value) for limit in self.limits)
        missed = [
            f"{shown(g.measure, v)} misses the gate, {g}" for g, v in found if not g.allows(v)
        ]
        is_open = self.limits or self.has_other_gates or self.is_chaotic
        if self.changed and not is_open and "same_answers" in self.measures:
            return [f"{len(self.changed):,} of {self.samples:,} answers changed"]
        return missed

    def doubts(self) -> Iterator[str]:
        """The gates that these samples meet, and are too few to show."""
        for limit in self.limits:
            value, interval = self.measures[limit.measure]
            if limit.allows(value) and not (interval and all(map(limit.allows, interval))):
                yield f"the gate, {limit}, is met, but too few samples stand behind that"

    def to_json(self) -> dict[str, Any]:
        def span(found: Estimate) -> list[float | None] | None:
            return [*map(json_number, found.interval)] if found.interval else None

        values: dict[str, Any] = {key: json_number(e.value) for key, e in self.measures.items()}
        intervals: dict[str, Any] = {key: span(e) for key, e in self.measures.items()}
        if self.perplexity:
            values["perplexity"] = [json_number(found.value) for found in self.perplexity]
            intervals["perplexity"] = [*map(span, self.perplexity)]
        changed = [found.to_json() for found in self.changed]
        head = {"name": self.task, "samples": self.samples}
        return (
            head | values | {"intervals": intervals, "changed": changed, "failures": self.failures}
        )
