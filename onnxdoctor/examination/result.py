"""What `run` gives for one model."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, NamedTuple

from onnxdoctor.core.answers import Answer, Answers
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.speed import TokenTimes
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.support.records import Count, Hidden, Key, Merged, Omitted, Unbounded, exported

if TYPE_CHECKING:  # they bring numpy, which can wait until the model is loading
    from onnxdoctor.core.comparison import Comparison
    from onnxdoctor.core.valuetypes import ValueType
    from onnxdoctor.runtime.summary import Summary
    from onnxdoctor.runtime.values import Value

PERCENTILES = (50, 90, 99)


class ProbeState(StrEnum):
    """Whether the property that a probe tests held."""

    HELD = "held"
    FAILED = "failed"
    NOT_APPLICABLE = "not applicable"
    NOT_CHECKED = "not checked"


class ProbeResult(NamedTuple):
    """What came of one probe."""

    name: Hidden[str]
    state: Annotated[ProbeState, Key("status")]
    """Whether the property that the probe tests held."""
    reason: str
    """What the probe found, or why it was not run."""


class Match(StrEnum):
    """What came of one set of inputs, from the gravest outcome to the mildest."""

    FAILS = "fails"
    DIFFERS = "differs"
    UNUSABLE = "unusable"
    MATCHES = "matches"
    NOT_COMPARED = "not compared"


class SetResult(NamedTuple):
    """What came of one of a model's own data sets."""

    name: str
    """The name of the data set."""
    match: Annotated[Match, Key("result")]
    """Whether the model ran on the set and gave the expected outputs."""
    max_abs_error: Unbounded | None = None
    """The largest absolute error of any output; null if nothing was compared."""


class TracedValue(NamedTuple):
    """The type and the statistics of a value that a node read or wrote."""

    type: ValueType
    """The value's type, with its actual shape."""
    summary: Merged[Summary]


class Traced(NamedTuple):
    """One run of one node."""

    location: Location
    """The node."""
    within: tuple[str, ...]
    """The function calls and loop iterations that this run is part of."""
    inputs: Hidden[dict[str, Summary]]
    outputs: Hidden[dict[str, Summary]]

    @exported
    def read(self) -> Annotated[dict[str, TracedValue], Key("inputs")]:
        """The values that the node read, by name."""
        return {name: TracedValue(found.type, found) for name, found in self.inputs.items()}

    @exported
    def written(self) -> Annotated[dict[str, TracedValue], Key("outputs")]:
        """The values that the node wrote, by name."""
        return {name: TracedValue(found.type, found) for name, found in self.outputs.items()}


class Trace(NamedTuple):
    """What each node read and wrote in a run."""

    steps: tuple[Traced, ...]
    """The nodes, in the order in which they ran."""
    omitted: Count = 0
    """How many further runs of nodes in loops are left out."""
    stopped: str | None = None
    """Where and why the trace stopped; null if it reached the end."""


class TimedNode(NamedTuple):
    """The time of one node that the runtime ran."""

    name: str
    """The node's name in the runtime."""
    op_type: str
    """The node's operator, after the runtime's optimiser."""
    seconds: float
    """The node's time in one run, without its subgraphs; all the nodes add up to `p50`."""
    body_seconds: float | None
    """The time of the nodes in its subgraphs, if it has any."""
    provider: str | None
    """The execution provider that ran the node."""
    location: Location | None
    """The node in the model; null for a node that the runtime added."""


class TimedOperator(NamedTuple):
    """The time of all the nodes of one operator."""

    op_type: str
    """The operator, after the runtime's optimiser."""
    nodes: Count
    """How many nodes have this operator."""
    seconds: float
    """The time of those nodes in one run."""


class Profile(NamedTuple):
    """Where the time of a run goes."""

    warmup: Count
    """How many runs came before the timed ones."""
    runs: Hidden[tuple[float, ...]]  # the seconds of each run, the shortest first
    nodes: tuple[TimedNode, ...]
    """The time of each node, the slowest first."""
    tokens: Annotated[TokenTimes | None, Key("generation")] = None
    """How fast the model generates text; null if it does not."""

    @property
    def percentiles(self) -> dict[str, float]:
        """The percentiles of the runs by nearest rank, so each is a time that was measured."""
        return {f"p{p}": self.runs[-(-p * len(self.runs) // 100) - 1] for p in PERCENTILES}

    @exported
    def operators(self) -> list[TimedOperator]:
        """The time of each operator, the slowest first."""
        counts = Counter(node.op_type for node in self.nodes)
        totals = dict.fromkeys(counts, 0.0)
        for node in self.nodes:
            totals[node.op_type] += node.seconds
        rows = (TimedOperator(op, counts[op], totals[op]) for op in counts)
        return sorted(rows, key=lambda row: -row.seconds)

    @exported
    def run_count(self) -> Annotated[Count, Key("runs")]:
        """How many runs were timed."""
        return len(self.runs)

    @exported
    def seconds(self) -> dict[str, float]:
        """The time of a whole run: `min`, the percentiles `p50`, `p90` and `p99`, and `max`."""
        return {"min": self.runs[0], **self.percentiles, "max": self.runs[-1]}


class Float16Error(NamedTuple):
    """The error that computing in float16 adds, over the samples."""

    mean: Unbounded
    """The mean of the samples' errors."""
    max: Unbounded
    """The largest of the samples' errors."""


class Screening(NamedTuple):
    """What came of all the samples."""

    total: Annotated[Count, Key("count")]
    """How many samples were run."""
    worst: str
    """The name of the worst sample, which the rest of the result is about."""
    failed: Count
    """On how many samples the run failed."""
    non_finite: Count
    """How many samples gave NaN or Inf."""
    rounding: Hidden[tuple[float, float] | None]  # the mean and the largest error that float16 adds

    @exported
    def float16_error(self) -> Float16Error | None:
        """The error that `--precision float16` adds; null if it was not measured."""
        return self.rounding and Float16Error(*self.rounding)


class BackendUsed(NamedTuple):
    """The runtime that ran a model, with the options that were set."""

    name: str
    """The backend's name, as `--backend` takes it."""
    release: Omitted[str | None] = None
    """The runtime's version, if one was asked for."""
    provider: Omitted[str | None] = None
    """The execution provider, if the backend has one set."""
    optimization: Omitted[str | None] = None
    """The level of the runtime's optimiser, if the backend has one."""


@dataclass(frozen=True, kw_only=True)
class RunResult(ModelResult):
    """What `run` gives for one model. Times are only in `profile`, so that the rest of the JSON is
    the same on every run."""

    backend: Hidden[Backend | None] = None  # None if the model was not read
    inputs: Hidden[dict[str, Summary]] = field(default_factory=dict)
    generated: dict[str, str] = field(default_factory=dict)
    """How each input that was not given was made."""
    sizes: dict[str, Count] = field(default_factory=dict)
    """The size that each named dimension had."""
    reasons: Hidden[dict[str, str]] = field(default_factory=dict)  # why some of `sizes` were chosen
    outputs: Annotated[dict[str, Summary], Key("statistics")] = field(default_factory=dict)
    """The statistics of each output."""
    seconds: Hidden[float | None] = None  # None without a run that ended well
    comparisons: Omitted[Annotated[dict[str, Comparison] | None, Key("expected")]] = None
    """If outputs were expected, as with `--expect`, how each output compares."""
    notes: tuple[str, ...] = ()
    """Remarks on how the given files were taken."""
    probes: Hidden[tuple[ProbeResult, ...]] = ()
    samples: Omitted[Screening | None] = None
    """With `--samples`, what came of all the samples."""
    data_sets: Omitted[Annotated[tuple[SetResult, ...] | None, Key("test_data")]] = None
    """With `--test-data`, what came of each data set; empty if the model has none."""
    keep_float32: Omitted[tuple[Location, ...]] = ()
    """The nodes that float16 cannot compute, which must stay in float32."""
    answers: Omitted[Annotated[Answers | None, Key("task")]] = None
    """Beside `answers`, the task and the files that were run for it."""
    trace: Omitted[Trace | None] = None
    """With `--trace`, what each node read and wrote."""
    profile: Omitted[Profile | None] = None
    """With `--profile`, the time of the runs and of each node."""
    # What was fed and what came out, for a caller in this process that asked for them.
    values: Hidden[tuple[dict[str, Value], dict[str, Value]] | None] = field(
        default=None, compare=False
    )

    @exported
    def input_types(self) -> Annotated[dict[str, ValueType], Key("inputs")]:
        """The type of each input that was fed, with its actual shape."""
        return {name: summary.type for name, summary in self.inputs.items()}

    @exported
    def output_types(self) -> Annotated[dict[str, ValueType], Key("outputs")]:
        """The type of each output that came out, with its actual shape."""
        return {name: summary.type for name, summary in self.outputs.items()}

    @exported
    def probes_by_name(self) -> Annotated[dict[str, ProbeResult], Key("probes")]:
        """What came of each probe, by its name."""
        return {probe.name: probe for probe in self.probes}

    @exported
    def backend_used(self) -> Annotated[BackendUsed | None, Key("backend")]:
        """The runtime that ran the model; null if the model was not run."""
        if self.backend is None:
            return None
        options = (self.backend.options.get(name) or None for name in BackendUsed._fields[1:])
        return BackendUsed(self.backend.name, *options)

    @exported
    def each_answer(self) -> Omitted[Annotated[tuple[Answer, ...] | None, Key("answers")]]:
        """For texts, pictures or recordings, the answer to each sample, in the samples' order."""
        return self.answers.each if self.answers else None
