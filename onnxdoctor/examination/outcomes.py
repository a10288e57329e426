"""What came of the probes, the data sets and the samples of a run."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, NamedTuple

from onnxdoctor.support.records import Count, Hidden, Key, Unbounded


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
    float16_error: Float16Error | None
    """The error that `--precision float16` adds; null if it was not measured."""
