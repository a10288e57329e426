"""The part of `diff` that times the two models, and says what makes the difference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from onnxdoctor.comparison import timing
from onnxdoctor.core.catalogue import is_selected
from onnxdoctor.core.settings import Settings
from onnxdoctor.core.speed import Speed
from onnxdoctor.diff.running.paired import PairedRun
from onnxdoctor.examination.rules.speed.slower_model import SLOWER_MODEL, slower
from onnxdoctor.examination.speed import causes, moved_operators
from onnxdoctor.inference.kernels import Kernel
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.pacing import Stage, of_a_reply
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.execution.profiling import kernels_of
from onnxdoctor.runtime.execution.run import Execution


def first_runs(paired: PairedRun, settings: Settings) -> tuple[list[Stage], list[Stage]] | None:
    """Each model on the first inputs that both have run."""
    if (sample := paired.comparator.first) is None:
        return None
    ours, theirs = (
        [Stage(Subject(side.analysis, settings), side.feeds(sample.feeds))] for side in paired.sides
    )
    return ours, theirs


@dataclass
class Race:
    """Each side is one run of one graph, or the stages of a reply. Raises NotTimedError."""

    sides: tuple[Sequence[Stage], Sequence[Stage]]
    backends: tuple[Backend, Backend]
    timeout: float | None
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        self.progress("timing the two models in turns")
        self._runs = [
            [Execution(stage.subject.model, backend, stage.feeds, self.timeout) for stage in stages]
            for stages, backend in zip(self.sides, self.backends, strict=True)
        ]
        timed, count = timing.in_turns([*self._runs[0], *self._runs[1]]), len(self.sides[0])
        self._timings = timed[:count], timed[count:]
        ours, theirs = map(of_a_reply, self.sides, self._timings)
        self.speed: Speed = timing.compared(ours, theirs)

    def warning(self, settings: Settings) -> list[Finding]:
        if not (timing.is_noticeably_slower(self.speed) and is_selected(SLOWER_MODEL, settings)):
            return []
        cure = "`onnxdoctor repair --speed`, with the first as --reference, looks for a faster form"
        return [slower(self.speed, "the second model", "the first", cure)]

    def explain(self, settings: Settings) -> list[Finding]:
        """Adds the operators to `speed`, and gives the causes that only the second model has.

        Two kinds of runtime do not divide a model into the same steps, so they are not profiled.
        """
        if not (
            timing.is_noticeable(self.speed) and self.backends[0].name == self.backends[1].name
        ):
            return []
        self.progress("profiling the two models")
        ours, theirs = (self._kernels(side) for side in (0, 1))
        self.speed = self.speed._replace(operators=moved_operators(ours, theirs))
        is_wanted = partial(is_selected, settings=settings)
        known, found = (
            causes(stages[-1].subject, kernels, backend, is_wanted)
            for stages, kernels, backend in zip(
                self.sides, (ours, theirs), self.backends, strict=True
            )
        )
        shared = {finding.rule for finding in known}
        return [finding for finding in found if finding.rule not in shared]

    def _kernels(self, side: int) -> list[Kernel]:
        stages = zip(self.sides[side], self._runs[side], self._timings[side], strict=True)
        return [
            kernel
            for stage, run, timed in stages
            for kernel in kernels_of(run, timed.seconds, stage.repeats)
        ]
