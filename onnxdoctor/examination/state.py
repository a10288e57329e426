"""What an examination is given, and what it gathers on its way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.speed import TokenTimes
from onnxdoctor.examination.outcomes import ProbeResult, Screening, SetResult
from onnxdoctor.examination.rules.runtime.not_watched import NOT_WATCHED
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.execution.runner import Outcome, Runner
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.options import Watch
from onnxdoctor.runtime.values import Value


class Setup(NamedTuple):
    """A model on its backend, and what the user wants to know about it."""

    runner: Runner
    subject: Subject
    watch: Watch
    is_wanted: Callable[[Rule], bool]  # whether the user has selected a rule


@dataclass
class Examination:
    inputs: Inputs  # of the run that the report shows
    outcome: Outcome
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    witness: dict[str, Value] | None = None  # the inputs on which a probe failed
    samples: Screening | None = None
    data_sets: tuple[SetResult, ...] | None = None
    keep_float32: list[Location] = field(default_factory=list)
    comparisons: dict[str, Comparison] | None = None  # with the expected outputs
    tokens: TokenTimes | None = None  # measured for a profile, if the model generates text

    def gave_up(self, what: str, why: str) -> None:
        """Records that a step after the run could not finish, so that it is no pass."""
        cure = "raise --timeout, if it was that; the run itself ended well"
        self.findings.append(
            Finding(NOT_WATCHED, f"{what} stopped early: {why}", cure, unchecked=what)
        )
