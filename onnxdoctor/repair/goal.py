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
    gates: Gates  # the command line's
    converts_to: str | None  # "float16" or "int8"
    truth: Model | Feeds | None  # the reference, or the expected outputs
    max_size: int | None = None  # bytes
    is_for_speed: bool = False
    sizes: Pins = Pins()  # to be written into the model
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
        return self.is_for_speed or self.in_int8

    @property
    def is_ungated(self) -> bool:
        """With a size and no gate, the most accurate model is wanted, however far off it is."""
        return self.max_size is not None and self.gates == Gates() and not self.times_candidates
