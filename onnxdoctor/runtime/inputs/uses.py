"""Finds what a model does with an input, through the nodes that only pass it on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.symbolic import evaluate

# Their result has elements of their first operand; of any operand, for the second group.
_RESHAPING = {
    *("Cast", "CastLike", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    *("Slice", "Expand", "Tile", "Split", "Gather", "ArrayFeatureExtractor", "StringNormalizer"),
    *("Tokenizer", "OptionalGetElement", "SequenceAt"),
}
_MERGING = frozenset({"Concat", "Where"})


class Use(NamedTuple):
    node: Node
    position: int  # among the node's inputs
    analysis: Analysis
    sizes: Mapping[str, int]

    def shape(self, index: int) -> list[int] | None:
        """Of one of the node's operands, at the chosen sizes."""
        inputs = self.node.inputs
        return self._shape(inputs[index]) if index < len(inputs) else None

    @property
    def result_shape(self) -> list[int] | None:
        """As the model declares it, if that gives every size."""
        declarations = self.node.graph.declarations
        for declared in (d for name in self.node.outputs[:1] for d in declarations.get(name, ())):
            dims = declared.type.tensor_type.shape.dim
            shape = [dim.dim_value or self.sizes.get(dim.dim_param, 0) for dim in dims]
            if min(shape, default=0) > 0:
                return shape
        return None

    def attribute(self, name: str, default: Any = None) -> Any:
        found = self.node.attribute(name)
        return default if found is None or found.ref_attr_name else value_of(found)

    def _shape(self, name: str) -> list[int] | None:
        value = self.analysis.value(self.node.graph, name)
        if value is None or not isinstance(value.fact, Tensor) or value.fact.shape is None:
            return None
        try:
            return [evaluate(dim, self.sizes) for dim in value.fact.shape]
        except (KeyError, ZeroDivisionError):
            return None


class Uses:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._readers: dict[tuple[Graph | None, str], list[tuple[Node, int]]] = defaultdict(list)
        for node in analysis.model.nodes:
            for position, name in enumerate(node.inputs):
                self._readers[node.graph.resolve(name), name].append((node, position))

    def of(self, name: str, sizes: Mapping[str, int]) -> list[Use]:
        """The nearest first."""
        queue: list[tuple[Graph, str]] = [(self._analysis.model.main, name)]
        seen, found = set(queue), []
        for value in queue:
            for node, position in self._readers.get(value, ()):
                found.append(Use(node, position, self._analysis, sizes))
                queue += (new := [v for v in _passed_on(node, position) if v not in seen])
                seen.update(new)
        return found


def _passed_on(node: Node, position: int) -> Iterator[tuple[Graph, str]]:
    body = node.graph.model.functions.get(node.key) or node.subgraphs.get("body")
    if body is not None:
        yield from ((body, name) for name in body.inputs[position : position + 1])
    elif node.op_type in _MERGING or (node.op_type in _RESHAPING and position == 0):
        yield from ((node.graph, name) for name in node.outputs if name)
