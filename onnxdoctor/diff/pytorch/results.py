"""What `compare_torch` gives. Plain data, with no tie to the module or to torch."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, NamedTuple

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.results import ModelResult
from onnxdoctor.examination.outcomes import Match
from onnxdoctor.support.records import Hidden, Key, Unbounded

if TYPE_CHECKING:
    from onnxdoctor.model.arrays import Array

GIVEN, OTHER_VALUES, ALL_AXES = "given inputs", "other values", "all axes"


class SizeTrial(NamedTuple):
    """A comparison of the export with its module on one set of inputs."""

    varied: str
    """The axis whose size was varied, or `given inputs`, `other values` or `all axes`."""
    sizes: dict[str, int]
    """The sizes that differ from those of the given inputs."""
    match: Annotated[Match, Key("result")]
    """What came of the trial, which is `unusable` if the module itself refuses the inputs."""
    max_abs_error: Unbounded | None = None
    """The largest absolute error of any output."""


@dataclass(frozen=True, kw_only=True)
class TorchResult(ModelResult):
    """What `compare_torch` gives for an export and its PyTorch module."""

    source: Hidden[str] = ""  # the name of the module's class
    module: str | None = None
    """The first submodule whose result differs, or an empty string for the root's own code."""
    comparisons: Annotated[dict[str, Comparison], Key("expected")] = field(default_factory=dict)
    """How each output compares with the module's, on the given inputs."""
    sizes: dict[str, int] = field(default_factory=dict)
    """The size of each named dimension in the given inputs."""
    trials: tuple[SizeTrial, ...] = ()
    """What came of each set of inputs that was tried."""
    # The inputs on which the export and the module differ.
    inputs: Hidden[dict[str, Array] | None] = field(default=None, compare=False)
    notes: tuple[str, ...] = ()
    """Remarks on how the comparison was made."""
