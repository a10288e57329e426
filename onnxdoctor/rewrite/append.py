"""Puts many new nodes into a copy of a model at once, in time that grows with its size."""

from collections.abc import Callable, Iterable

from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb


def expanded(
    model: Model,
    replace: Callable[[Node, pb.NodeProto], Iterable[pb.NodeProto]],
    finish: Callable[[Graph, Graph], None] = lambda _old, _new: None,
) -> Model:
    """`replace` gets each node with its copy, and gives the nodes that stand in its place.

    `finish` gets each graph with its copy after that, the inner graphs before the outer ones.
    """
    copy = model.copy()
    # The innermost first, since a graph's nodes are copied when they are put back.
    for old, new in reversed([*zip(model.graphs, copy.graphs, strict=True)]):
        pairs = zip(old.nodes, new.nodes, strict=True)
        nodes = [proto for node, twin in pairs for proto in replace(node, twin.proto)]
        del new.proto.node[:]
        new.proto.node.extend(nodes)
        finish(old, new)
    return copy.reindexed()
