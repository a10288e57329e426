"""What `run` gives for one model."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, NamedTuple

from onnxdoctor.core.answers import Answer, Answers
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import ModelResult
from onnxdoctor.examination.outcomes import ProbeResult, Screening, SetResult
from onnxdoctor.examination.sections import RunSection
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.support.records import Count, Hidden, Key, Merged, Omitted, exported

if TYPE_CHECKING:  # they bring numpy, which can wait until the model is loading
    from onnxdoctor.core.comparison import Comparison
    from onnxdoctor.core.valuetypes import ValueType
    from onnxdoctor.runtime.summary import Summary
    from onnxdoctor.runtime.values import Value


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
    sections: Merged[tuple[RunSection, ...]] = ()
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
