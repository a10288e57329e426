"""Puts new nodes into a model, in place."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb


def claim_name(wanted: str, taken: set[str]) -> str:
    names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
    name = next(name for name in names if name not in taken)
    taken.add(name)
    return name


def make_node(op_type: str, inputs: Sequence[str], output: str, **settings: Any) -> pb.NodeProto:
    """Its attributes are integers or tensors."""
    node = pb.NodeProto(op_type=op_type, input=inputs, output=[output])
    for name, value in settings.items():
        if isinstance(value, int):
            node.attribute.add(name=name, type=pb.AttributeProto.INT, i=value)
        else:
            node.attribute.add(name=name, type=pb.AttributeProto.TENSOR, t=value)
    return node


def insert_before(node: Node, new: Iterable[pb.NodeProto]) -> None:
    nodes = node.graph.proto.node
    index = next(i for i in range(node.index, len(nodes)) if nodes[i] is node.proto)
    for offset, proto in enumerate(new):
        nodes.insert(index + offset, proto)


def add_constant(reader: Node, role: str, tensor: pb.TensorProto) -> str:
    """Put a Constant before `reader`, and give the name of its value."""
    name = claim_name(f"{reader.name or reader.op_type}_{role}", reader.graph.model.taken_names)
    insert_before(reader, [make_node("Constant", [], name, value=tensor)])
    return name
