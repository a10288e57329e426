"""Pairs of Transpose nodes of which the second undoes the first."""

from collections.abc import Iterator

from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.graph import Model, Node

MAX_BETWEEN = 8
# Beside the elementwise operators, these can be told along which axes to work.
_ANY_LAYOUT = ("Softmax", "LogSoftmax", "Pad", "Resize", "Slice", "Concat", "CumSum", "Identity")


def round_trips(model: Model) -> Iterator[list[Node]]:
    """Each is the two Transpose nodes, with the chain of nodes between them."""
    if not any(node.op_type == "Transpose" for node in model.operators):
        return
    for last in (node for node in model.nodes if node.op_type == "Transpose"):
        way = [last]
        while len(way) <= MAX_BETWEEN + 1 and (makers := last.graph.makers(way[0].inputs[:1])):
            way.insert(0, node := makers[0])
            if node.op_type == "Transpose" and _undoes(last, node):
                yield way
            if not (node.op_type in _ANY_LAYOUT or traits_of(node).elementwise):
                break


def _undoes(second: Node, first: Node) -> bool:
    there, back = first.setting("perm", ()), second.setting("perm", ())
    return bool(there) and [*back] == sorted(range(len(there)), key=there.__getitem__)
