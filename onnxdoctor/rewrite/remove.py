"""Takes parts out of a model, in place."""

from collections.abc import Callable, Collection
from typing import Any

from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb


def remove_where(repeated: Any, unwanted: Callable[[Any], bool]) -> None:
    for index in reversed([index for index, item in enumerate(repeated) if unwanted(item)]):
        del repeated[index]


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
