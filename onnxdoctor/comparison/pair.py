"""Compares a value of one side with its like on the other, by what both were computed from."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from onnxdoctor.comparison.judge import compare, estimate, in_one_width
from onnxdoctor.comparison.policy import precisions
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.dataflow import random_in_main
from onnxdoctor.model.arrays import Array, is_float, widened
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.values import Value


class Judge:
    def __init__(self, a: Analysis, b: Analysis, tolerance: Tolerance) -> None:
        self._tolerance, self._one_model = tolerance, a.model is b.model
        self.analyses = a, b
        sides = [a] if self._one_model else [a, b]
        self._random = [random_in_main(side) for side in sides]
        self.precisions = [precisions(side) for side in sides]

    def against(self, b: Analysis) -> Judge:
        """With another second side."""
        return Judge(self.analyses[0], b, self._tolerance)

    def randomness(self, a: str, b: str) -> str | None:
        """Why two values cannot be expected to agree."""
        nodes = self._random[0].get(a) or self._random[-1].get(b)
        first = min(nodes or (), key=lambda node: (node.index, node.graph.path), default=None)
        return f"it depends on the random {first.label}" if first else None

    def verdict(self, names: tuple[str, str], a: Value, b: Value) -> Comparison:
        """For an inner value."""
        return _sided(estimate(*self._alike(names, a, b)))

    def output(self, names: tuple[str, str], a: Value, b: Value) -> Comparison:
        found = compare(*self._alike(names, a, b))
        if found.aspect not in ("kind", "dtype") and (why := self.randomness(*names)):
            return Comparison(doubt=why)
        if found.match and isinstance(a, np.ndarray) and (why := _vacuity(a)):
            return Comparison(doubt=why)
        return _sided(found)

    def _alike(
        self, names: tuple[str, str], a: Value, b: Value
    ) -> tuple[Value, Value, Tolerance, set[str]]:
        """Two models may differ in a float's width, which the static comparison has told of."""
        used = {*self.precisions[0].get(names[0], ()), *self.precisions[-1].get(names[1], ())}
        if not self._one_model:
            a, b, widths = in_one_width(a, b)
            used |= widths
        return b, a, self._tolerance, used


def _sided(found: Comparison) -> Comparison:
    return replace(found, detail=f"on the second side, {found.detail}") if found.detail else found


def _vacuity(tensor: Array) -> str | None:
    """Why two equal tensors prove nothing."""
    if not tensor.size:
        return "it has no elements for these inputs"
    is_void = is_float(tensor) and np.isnan(widened(tensor)).all()
    return "it is all NaN on both sides" if is_void else None
