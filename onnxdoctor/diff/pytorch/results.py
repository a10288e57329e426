"""What `compare_torch` gives. Plain data, with no tie to the module or to torch."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.results import ModelResult
from onnxdoctor.examination.result import Match
from onnxdoctor.support.wording import json_number

if TYPE_CHECKING:
    from onnxdoctor.model.arrays import Array

GIVEN, OTHER_VALUES, ALL_AXES = "given inputs", "other values", "all axes"


class SizeTrial(NamedTuple):
    varied: str  # the name of an axis, or one of the three above
    sizes: dict[str, int]  # those that differ from the given ones
    match: Match  # UNUSABLE if the module itself refuses them
    max_abs_error: float | None = None

    def to_json(self) -> dict[str, Any]:
        outcome = {"result": self.match.value, "max_abs_error": json_number(self.max_abs_error)}
        return {"varied": self.varied, "sizes": self.sizes} | outcome


@dataclass(frozen=True, kw_only=True)
class TorchResult(ModelResult):
    source: str = ""  # the module's class
    module: str | None = None  # the first whose result differs; empty for the root's own code
    comparisons: dict[str, Comparison] = field(default_factory=dict)  # on the given inputs
    sizes: dict[str, int] = field(default_factory=dict)  # of those
    trials: tuple[SizeTrial, ...] = ()
    inputs: dict[str, Array] | None = field(default=None, compare=False)  # on which they differ
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "module": self.module,
            "expected": {name: found.to_json() for name, found in self.comparisons.items()},
            "sizes": self.sizes,
            "trials": [trial.to_json() for trial in self.trials],
            "notes": list(self.notes),
        }
