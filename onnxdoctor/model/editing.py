"""Edits to a model's protobuf. The index is stale afterwards: see `Model.reindexed`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import count
from typing import Any

from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb


def remove_where(repeated: Any, unwanted: Callable[[Any], bool]) -> None:
    for index in reversed([index for index, item in enumerate(repeated) if unwanted(item)]):
        del repeated[index]


def reorder(graph: Graph, nodes: list[Node]) -> None:
    """Sorted in place, so that the indexes of subgraphs still point into the model."""
    rank = {id(node.proto): position for position, node in enumerate(nodes)}
    graph.proto.node.sort(key=lambda proto: rank[id(proto)])


def remove_nodes(graph: Graph, nodes: Collection[Node]) -> None:
    doomed = {id(node.proto) for node in nodes}
    remove_where(graph.proto.node, lambda proto: id(proto) in doomed)
    remove_annotations(graph, {name for node in nodes for name in node.outputs})


def remove_annotations(graph: Graph, names: Collection[str]) -> None:
    remove_where(graph.proto.value_info, lambda declared: declared.name in names)


def remove_initializers(graph: Graph, names: Collection[str]) -> None:
    assert isinstance(graph.proto, pb.GraphProto)
    remove_where(graph.proto.initializer, lambda tensor: tensor.name in names)
    remove_where(graph.proto.sparse_initializer, lambda sparse: sparse.values.name in names)
    remove_annotations(graph, names)


def remove_attribute(node: Node, name: str) -> None:
    remove_where(node.proto.attribute, lambda attribute: attribute.name == name)


def add_constant(reader: Node, role: str, tensor: pb.TensorProto) -> str:
    """Put a Constant before `reader`, and give the name of its value."""
    name = claim_name(f"{reader.name or reader.op_type}_{role}", reader.graph.model.taken_names)
    constant = pb.NodeProto(op_type="Constant", output=[name])
    constant.attribute.add(name="value", type=pb.AttributeProto.TENSOR, t=tensor)
    nodes = reader.graph.proto.node
    nodes.insert(
        next(i for i in range(reader.index, len(nodes)) if nodes[i] is reader.proto), constant
    )
    return name


def claim_name(wanted: str, taken: set[str]) -> str:
    names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
    name = next(name for name in names if name not in taken)
    taken.add(name)
    return name
