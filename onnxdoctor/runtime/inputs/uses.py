"""Finds what a model does with an input, through the nodes that only pass it on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.inference.roles.kinds import final_readers
from onnxdoctor.model.graph import Node
from onnxdoctor.symbolic import evaluate


class Use(NamedTuple):
    node: Node
    position: int  # among the node's inputs
    analysis: Analysis
    sizes: Mapping[str, int]

    def shape(self, index: int) -> list[int] | None:
        """Returns the shape of the node's operand `index` at the chosen sizes, if it is known."""
        inputs = self.node.inputs
        return self._shape(inputs[index]) if index < len(inputs) else None

    @property
    def result_shape(self) -> list[int] | None:
        """The declared shape of the node's first result, or None unless all its sizes are known."""
        declarations = self.node.graph.declarations
        for declared in (d for name in self.node.outputs[:1] for d in declarations.get(name, ())):
            dims = declared.type.tensor_type.shape.dim
            shape = [dim.dim_value or self.sizes.get(dim.dim_param, 0) for dim in dims]
            if min(shape, default=0) > 0:
                return shape
        return None

    def _shape(self, name: str) -> list[int] | None:
        value = self.analysis.value(self.node.graph, name)
        if value is None or not isinstance(value.fact, Tensor) or value.fact.shape is None:
            return None
        try:
            return [evaluate(dim, self.sizes) for dim in value.fact.shape]
        except (KeyError, ZeroDivisionError):
            return None


def uses_of(name: str, analysis: Analysis, sizes: Mapping[str, int]) -> list[Use]:
    """Returns the nodes that use an input, the nearest to the input first."""
    readers = final_readers(analysis.model.main, name)
    return [Use(node, position, analysis, sizes) for node, position in readers]
