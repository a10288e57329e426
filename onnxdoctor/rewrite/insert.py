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
    node = pb.NodeProto(op_type=op_type, input=inputs, output=[output])
    for name, value in settings.items():
        set_attribute(node, name, value)
    return node


def set_attribute(node: pb.NodeProto, name: str, value: Any) -> None:
    """A sequence has floats if any of its items is one, and else integers."""
    kinds = pb.AttributeProto
    attribute = next((a for a in node.attribute if a.name == name), None) or node.attribute.add()
    match value:
        case int():
            content = kinds(type=kinds.INT, i=value)
        case float():
            content = kinds(type=kinds.FLOAT, f=value)
        case str():
            content = kinds(type=kinds.STRING, s=value.encode())
        case pb.TensorProto():
            content = kinds(type=kinds.TENSOR, t=value)
        case pb.GraphProto():
            content = kinds(type=kinds.GRAPH, g=value)
        case _ if any(isinstance(item, float) for item in value):
            content = kinds(type=kinds.FLOATS, floats=value)
        case _:
            content = kinds(type=kinds.INTS, ints=value)
    attribute.CopyFrom(content)
    attribute.name = name


def insert_before(node: Node, new: Iterable[pb.NodeProto]) -> None:
    graph, wanted = node.graph, node.proto
    nodes, guess = graph.proto.node, node.index + graph.shift
    near = (guess + sign * step for step in range(guess + len(nodes) + 1) for sign in (1, -1))
    index = next(at for at in near if 0 <= at < len(nodes) and nodes[at] is wanted)
    graph.shift = index - node.index
    for offset, proto in enumerate(new):
        nodes.insert(index + offset, proto)


def add_constant(reader: Node, role: str, tensor: pb.TensorProto) -> str:
    """Put a Constant before `reader`, and give the name of its value."""
    name = claim_name(f"{reader.name or reader.op_type}_{role}", reader.graph.model.taken_names)
    insert_before(reader, [make_node("Constant", [], name, value=tensor)])
    return name
