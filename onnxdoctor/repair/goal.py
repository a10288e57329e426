"""What the user wants of a repair, beyond the cure of its faults."""

from __future__ import annotations

from typing import NamedTuple

from onnxdoctor.comparison.policy import EXACT, FLOAT16, INT8, Precision
from onnxdoctor.core.settings import Gates
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.reference import AnswerGate
from onnxdoctor.repair.workspace import Feeds


class Goal(NamedTuple):
    gates: Gates  # the gates given on the command line
    converts_to: str | None  # "float16" or "int8"
    truth: Model | Feeds | None  # the reference model, or the expected outputs
    max_size: int | None = None  # bytes
    is_for_speed: bool = False
    sizes: Pins = Pins()  # the sizes to write into the model
    answer_gate: AnswerGate | None = None

    @property
    def in_float16(self) -> bool:
        return self.converts_to == "float16"

    @property
    def in_int8(self) -> bool:
        return self.converts_to == "int8"

    @property
    def precision(self) -> Precision:
        return FLOAT16 if self.in_float16 else INT8 if self.in_int8 else EXACT

    @property
    def times_candidates(self) -> bool:
        """Whether the repair includes the search that times candidate models."""
        return self.is_for_speed or self.in_int8

    @property
    def is_ungated(self) -> bool:
        """Whether the user gave `--max-size` and no gate.

        The most accurate model of that size is then accepted, however large its error.
        """
        return self.max_size is not None and self.gates == Gates() and not self.times_candidates
