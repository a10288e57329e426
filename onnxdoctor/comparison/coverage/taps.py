"""Makes a copy of a model whose only output says which goals a run has reached.

A runtime cannot expose a value inside a subgraph or a function. So each graph from the goal's up to
the main graph gets one more output: a vector with an entry for each goal, which is above 0 if the
goal was reached.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from onnxdoctor.comparison.coverage.goals import Goal
from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import make_tensor
from onnxdoctor.model.types import to_proto
from onnxdoctor.rewrite.append import expanded
from onnxdoctor.rewrite.extract import computing
from onnxdoctor.rewrite.insert import claim_name, make_node

_FLOAT = pb.TensorProto.FLOAT
_FAR = 3e38  # near the largest float32; it stands for an infinite bound
_AXES_AS_INPUT_SINCE = 13  # the opset from which ReduceSum takes its axes as an input


def can_tap(graph: Graph) -> bool:
    owner = graph.owner
    if owner is None:
        return "" in graph.opsets
    return owner.op_type in ("If", "Loop", "Scan") and can_tap(owner.graph)


def tapped(model: Model, goals: Sequence[Goal]) -> Model:
    taps = _Taps(model, goals)
    whole = expanded(model, taps.with_output, taps.finish)
    return computing(whole, [taps.vectors[model.main]], {})


class _Taps:
    def __init__(self, model: Model, goals: Sequence[Goal]) -> None:
        self._goals, self._taken = goals, set(model.taken_names)
        self.vectors: dict[Graph, str] = {}
        self._passing: dict[Node, str] = {}  # for a node with a body, its output for the vector
        self._nodes: list[pb.NodeProto] = []
        waiting = [goal.graph for goal in goals]
        while waiting:
            if (graph := waiting.pop()) not in self.vectors:
                self.vectors[graph] = self._name()
                callers = (n for n in model.nodes if n.callee is graph) if graph.is_function else ()
                for node in [graph.owner] if graph.owner else callers:
                    self._passing.setdefault(node, self._name())
                    waiting += (node.graph, *node.subgraphs.values())

    def _name(self) -> str:
        return claim_name(f"reached{len(self._taken)}", self._taken)

    def with_output(self, node: Node, copy: pb.NodeProto) -> Iterator[pb.NodeProto]:
        if node in self._passing:
            body = node.callee or next(iter(node.subgraphs.values()))
            left_out = len(body.outputs) - (node.op_type == "Loop") - len(node.outputs)
            copy.output.extend([*(self._name() for _ in range(left_out)), self._passing[node]])
            for attribute in copy.attribute:
                if attribute.name in ("scan_output_axes", "scan_output_directions"):
                    attribute.ints.append(0)
        yield copy

    def finish(self, graph: Graph, copy: Graph) -> None:
        if graph not in self.vectors:
            return
        count, name = len(self._goals), self.vectors[graph]
        terms = [self._constant([count], [0.0] * count)]
        terms += (self._hit(at, goal) for at, goal in enumerate(self._goals) if goal.graph is graph)
        terms += (self._handed_on(node) for node in self._passing if node.graph is graph)
        copy.proto.node.extend([*self._nodes, make_node("Sum", terms, name)])
        self._nodes.clear()
        if isinstance(copy.proto, pb.FunctionProto):
            copy.proto.output.append(name)
        else:
            copy.proto.output.add(name=name, type=to_proto(TensorType("float32", (count,))))

    def _hit(self, position: int, goal: Goal) -> str:
        value = self._op("Cast", goal.value, to=_FLOAT)
        above = self._op("Greater", value, self._constant([], [max(goal.low, -_FAR)]))
        below = self._op("Less", value, self._constant([], [min(goal.high, _FAR)]))
        inside = self._op("Cast", self._op("And", above, below), to=_FLOAT)
        own = [float(at == position) for at in range(len(self._goals))]
        return self._op(
            "Mul", self._op("ReduceSum", inside, keepdims=0), self._constant([len(own)], own)
        )

    def _handed_on(self, node: Node) -> str:
        """Returns the name of the vector from a node's body, summed over a Loop's or Scan's
        trips."""
        vector = self._passing[node]
        if node.callee or node.op_type == "If":
            return vector
        if node.graph.opsets[""] < _AXES_AS_INPUT_SINCE:
            return self._op("ReduceSum", vector, axes=[0], keepdims=0)
        rounds = self._op("Constant", value=make_tensor("int64", [1], [0]))
        return self._op("ReduceSum", vector, rounds, keepdims=0)

    def _constant(self, shape: Sequence[int], values: Sequence[float]) -> str:
        return self._op("Constant", value=make_tensor("float32", shape, values))

    def _op(self, op_type: str, *inputs: str, **settings: Any) -> str:
        self._nodes.append(make_node(op_type, inputs, name := self._name(), **settings))
        return name
