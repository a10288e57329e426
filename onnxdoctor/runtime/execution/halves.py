"""Finds a model's float16 values, so that a run can round them after each node as a GPU does."""

from collections.abc import Container
from typing import Literal

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.rewrite.rounding import rounded

# The float operands of these operators, after the first, stay float32 in a float16 model.
_WITH_SCALES = ("Resize", "Upsample")


class HalfModel:
    """A model with the set of its values that are float16. It is false if there are none.

    With `converted`, the float32 values count too, as they would in an engine that runs the whole
    model in float16.
    """

    def __init__(self, analysis: Analysis, *, converted: bool = False) -> None:
        self.model, self.is_converted = analysis.model, converted
        kinds = ("float16", "float32") if converted else ("float16",)
        self._halves = {
            graph: {
                name: dtypes.BY_NAME[str(value.fact.dtype)].code
                for name, value in analysis.values(graph).items()
                if isinstance(value.fact, Tensor) and value.fact.dtype in kinds
                if value.fact.dtype == "float16" or not _is_scale(graph, name)
            }
            for graph in self.model.graphs
        }

    def __bool__(self) -> bool:
        return any(self._halves.values())

    def has(self, graph: Graph, name: str) -> bool:
        return name in self._halves[graph]

    def rounding(self, only: Container[Node] | Literal[True] = True) -> Model:
        return rounded(self.model, self._halves, only)


def _is_scale(graph: Graph, name: str) -> bool:
    return any(node.op_type in _WITH_SCALES and at for node, at in graph.readers.get(name, ()))
