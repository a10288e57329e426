"""The part of `diff` that compares two models by their answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from onnxdoctor.comparison.harm import excused
from onnxdoctor.comparison.side import ModelSide, SharedSide
from onnxdoctor.core.measures import Limit
from onnxdoctor.diff.results import DiffResult
from onnxdoctor.pipeline.comparing import Measuring
from onnxdoctor.pipeline.errors import NoAnswerError, UnknownTaskError
from onnxdoctor.pipeline.feeding import Feeding
from onnxdoctor.pipeline.pacing import Stage, stages_of
from onnxdoctor.support.errors import DoctorError


@dataclass
class AnswerWatch:
    """Takes each sample's answers right after its tensors, so that no graph runs twice on it."""

    a: Feeding
    b: Feeding
    progress: Callable[[str], None]
    stages: tuple[list[Stage], list[Stage]] | None = None  # of a reply, for the timer
    _measuring: Measuring | None = None
    _trouble: str | None = None

    def __post_init__(self) -> None:
        self._left = {sample.name: sample for sample in self.a.samples.each}

    def sharing(self, ours: ModelSide, theirs: ModelSide) -> Callable[[str], None]:
        self.a.pipeline.own.side, self.b.pipeline.own.side = SharedSide(ours), SharedSide(theirs)
        return self.add

    def add(self, name: str) -> None:
        if self._trouble or name not in self._left:
            return
        total = len(self.a.samples.each)
        self.progress(f"comparing the answers: sample {total - len(self._left) + 1:,} of {total:,}")
        try:
            self._measuring = self._measuring or Measuring(self.a, self.b)
            self._measuring.add(self._left.pop(name))
            if self.stages is None and self.a.has_decoder:
                self.stages = stages_of(self.a), stages_of(self.b)
        except (UnknownTaskError, NoAnswerError) as error:
            self._trouble = str(error)

    def add_to(
        self, result: DiffResult, limits: tuple[Limit, ...], *, has_other_gates: bool
    ) -> DiffResult:
        """Where the answers cannot be had, the tensors decide, unless a gate is on the answers."""
        if self._measuring and not (self._trouble or self._left):
            found = self._measuring.result(limits)
            return replace(result, task=found._replace(has_other_gates=has_other_gates))
        if limits and self._trouble:
            raise DoctorError(f"no gate on the answers can be measured: {self._trouble}")
        why = self._trouble or "not every sample could be run"
        return replace(result, notes=(*result.notes, f"the answers were not compared: {why}"))


def under_limits(result: DiffResult) -> DiffResult:
    """Gates on the answers take the place of the tolerance on the tensors."""
    outputs = result.outputs and {name: excused(found) for name, found in result.outputs.items()}
    return replace(result, outputs=outputs)
