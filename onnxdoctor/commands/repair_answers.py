"""Holds the candidates of a repair to gates on their answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from onnxdoctor.comparison.side import Side
from onnxdoctor.core.measures import Limit
from onnxdoctor.pipeline.comparing import Measuring
from onnxdoctor.pipeline.errors import NoAnswerError
from onnxdoctor.pipeline.feeding import Feeding
from onnxdoctor.support.wording import series


@dataclass
class TaskGate:
    """The candidate takes the place of one graph of the reference, beside that one's partners."""

    right: Feeding
    limits: tuple[Limit, ...]
    _is_checked: bool = False  # that the task has each measure

    def __str__(self) -> str:
        return series(self.limits)

    def missed(self, side: Side, samples: Sequence[str]) -> list[str]:
        right = self.right
        chosen = [
            sample for sample in right.samples.each if sample.name in samples or samples == [""]
        ]
        candidate = Feeding(right.pipeline.with_side(side), right.samples)
        measuring = Measuring(right, candidate, [limit.measure for limit in self.limits])
        try:
            for sample in chosen:
                measuring.add(sample)
        except NoAnswerError as error:
            return [str(error)]
        # A few held-out samples may lack a measure, such as the nearest neighbours.
        found = measuring.result(() if self._is_checked else self.limits)
        self._is_checked = True
        limits = tuple(limit for limit in self.limits if limit.measure in found.measures)
        return found._replace(limits=limits, has_other_gates=True).failures
