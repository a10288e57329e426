"""What `run` gives for one model."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from onnxdoctor.core.answers import Answers
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.speed import TokenTimes
from onnxdoctor.core.valuetypes import type_json
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.support.wording import json_number

if TYPE_CHECKING:  # they bring numpy, which can wait until the model is loading
    from onnxdoctor.core.comparison import Comparison
    from onnxdoctor.runtime.summary import Summary
    from onnxdoctor.runtime.values import Value

PERCENTILES = (50, 90, 99)


class ProbeState(StrEnum):
    HELD = "held"
    FAILED = "failed"
    NOT_APPLICABLE = "not applicable"
    NOT_CHECKED = "not checked"


class ProbeResult(NamedTuple):
    name: str
    state: ProbeState
    reason: str


class Match(StrEnum):
    """What came of one set of inputs. The gravest is first."""

    FAILS = "fails"
    DIFFERS = "differs"
    UNUSABLE = "unusable"
    MATCHES = "matches"
    NOT_COMPARED = "not compared"


class SetResult(NamedTuple):
    name: str
    match: Match
    max_abs_error: float | None = None

    def to_json(self) -> dict[str, Any]:
        error = json_number(self.max_abs_error)
        return {"name": self.name, "result": self.match.value, "max_abs_error": error}


class Traced(NamedTuple):
    location: Location
    within: tuple[str, ...]  # the calls and iterations that it is part of
    inputs: dict[str, Summary]
    outputs: dict[str, Summary]

    def to_json(self) -> dict[str, Any]:
        def values(summaries: dict[str, Summary]) -> dict[str, Any]:
            return {n: {"type": type_json(s.type), **s.to_json()} for n, s in summaries.items()}

        place = {"location": self.location.to_json(), "within": list(self.within)}
        return place | {"inputs": values(self.inputs), "outputs": values(self.outputs)}


class Trace(NamedTuple):
    steps: tuple[Traced, ...]
    omitted: int = 0  # further runs of nodes in loops
    stopped: str | None = None  # where and why, if it did not reach the end


class TimedNode(NamedTuple):
    name: str
    op_type: str  # the runtime's, after its optimiser
    seconds: float  # in one run, without its subgraphs
    body_seconds: float | None  # of the nodes in those
    provider: str | None
    location: Location | None  # None for a node that the runtime has added

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"location": self.location and self.location.to_json()}


class Profile(NamedTuple):
    warmup: int
    runs: tuple[float, ...]  # seconds, in order of size
    nodes: tuple[TimedNode, ...]  # the slowest first; they add up to the median run
    tokens: TokenTimes | None = None

    @property
    def percentiles(self) -> dict[str, float]:
        """By nearest rank, so each is a time that was measured."""
        return {f"p{p}": self.runs[-(-p * len(self.runs) // 100) - 1] for p in PERCENTILES}

    @property
    def operators(self) -> list[tuple[str, int, float]]:
        """Each with its count of nodes and their seconds, the slowest first."""
        counts = Counter(node.op_type for node in self.nodes)
        totals = dict.fromkeys(counts, 0.0)
        for node in self.nodes:
            totals[node.op_type] += node.seconds
        return sorted(((op, counts[op], totals[op]) for op in counts), key=lambda row: -row[2])

    def to_json(self) -> dict[str, Any]:
        return {
            "warmup": self.warmup,
            "runs": len(self.runs),
            "seconds": {"min": self.runs[0], **self.percentiles, "max": self.runs[-1]},
            "operators": [{"op_type": o, "nodes": n, "seconds": s} for o, n, s in self.operators],
            "nodes": [node.to_json() for node in self.nodes],
            "generation": self.tokens and self.tokens.to_json(),
        }


class Screening(NamedTuple):
    """What came of all the samples."""

    total: int
    worst: str  # the one that the rest of the result is about
    failed: int
    non_finite: int
    rounding: tuple[float, float] | None  # the mean and the largest error that float16 adds

    def to_json(self) -> dict[str, Any]:
        errors = self.rounding and dict(
            zip(("mean", "max"), map(json_number, self.rounding), strict=True)
        )
        counts = {"count": self.total, "failed": self.failed, "non_finite": self.non_finite}
        return counts | {"worst": self.worst, "float16_error": errors}


@dataclass(frozen=True, kw_only=True)
class RunResult(ModelResult):
    backend: Backend | None = None  # None if the model was not read
    inputs: dict[str, Summary] = field(default_factory=dict)
    generated: dict[str, str] = field(default_factory=dict)  # how, for the inputs that were
    sizes: dict[str, int] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)  # for some of `sizes`
    outputs: dict[str, Summary] = field(default_factory=dict)
    seconds: float | None = None  # None without a run that ended well
    comparisons: dict[str, Comparison] | None = None
    notes: tuple[str, ...] = ()  # on how the files were taken
    probes: tuple[ProbeResult, ...] = ()
    samples: Screening | None = None
    data_sets: tuple[SetResult, ...] | None = None  # None without --test-data
    keep_float32: tuple[Location, ...] = ()  # the nodes that float16 cannot compute
    answers: Answers | None = None
    trace: Trace | None = None
    profile: Profile | None = None
    # What was fed and what came out, for a caller in this process that asked for them.
    values: tuple[dict[str, Value], dict[str, Value]] | None = field(default=None, compare=False)

    def to_json(self) -> dict[str, Any]:
        content = super().to_json() | {
            "inputs": {name: type_json(summary.type) for name, summary in self.inputs.items()},
            "outputs": {name: type_json(summary.type) for name, summary in self.outputs.items()},
            "statistics": {name: summary.to_json() for name, summary in self.outputs.items()},
            "generated": self.generated,
            "sizes": self.sizes,
            "notes": list(self.notes),
            "probes": {
                name: {"status": state.value, "reason": why} for name, state, why in self.probes
            },
            "backend": self.backend and _backend_json(self.backend),
        }
        if self.answers is not None:
            content["answers"] = [answer.to_json() for answer in self.answers.each]
            content["task"] = {"name": self.answers.task, "files": [*self.answers.files]}
        if self.comparisons is not None:
            content["expected"] = {name: c.to_json() for name, c in self.comparisons.items()}
        if self.keep_float32:
            content["keep_float32"] = [place.to_json() for place in self.keep_float32]
        if self.samples is not None:
            content["samples"] = self.samples.to_json()
        if self.data_sets is not None:
            content["test_data"] = [data.to_json() for data in self.data_sets]
        if self.trace is not None:
            steps = [step.to_json() for step in self.trace.steps]
            content["trace"] = self.trace._asdict() | {"steps": steps}
        if self.profile is not None:  # times are here alone, so that the rest is the same each run
            content["profile"] = self.profile.to_json()
        return content


def _backend_json(backend: Backend) -> dict[str, Any]:
    shown = {
        key: value
        for key, value in backend.options.items()
        if key in ("release", "provider", "optimization") and value
    }
    return {"name": backend.name, **shown}
