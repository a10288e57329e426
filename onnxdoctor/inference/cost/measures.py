"""The sizes that a cost is made of, and the reasons why one may be missing."""

from __future__ import annotations

from functools import cached_property

from onnxdoctor.core.rule import ERROR
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.facts import Fact, Tensor, dims_in, map_dims
from onnxdoctor.inference.values import Value
from onnxdoctor.symbolic import Dim, SizeKind, substitute, symbols_of

UNKNOWN_SHAPE = "a shape is not known"
CHANGING = "sizes change from one iteration to the next"
TOO_LARGE = "the formula grew too large"


class Measures:
    """The facts of values, as `infer` lists them."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._facts: dict[Fact, Fact] = {}

    def of(self, value: Value) -> Fact:
        if value.fact not in self._facts:
            self._facts[value.fact] = map_dims(value.fact, self.simplest)
        return self._facts[value.fact]

    def simplest(self, dim: Dim) -> Dim:
        """With one symbol for each size, whatever was known of its bounds, so that terms add up."""
        (dim,) = dims_in(self.analysis.fact(Value("", Tensor(None, (dim,)), "")))
        return substitute(dim, {size: self.analysis.widest(size) for size in symbols_of([dim])})

    @cached_property
    def faulty(self) -> set[object]:
        return {f.at for f in self.analysis.findings if f.is_failure or f.rule.severity is ERROR}


def is_known(dim: Dim) -> bool:
    return all(size.kind is not SizeKind.LOST for size in symbols_of([dim]))
