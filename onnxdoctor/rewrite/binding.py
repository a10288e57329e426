"""Puts the attributes of a function's call in the place of the references to them."""

from collections.abc import Iterable, Mapping

from onnxdoctor.model.graph import Graph
from onnxdoctor.model.onnx_api import pb

Arguments = Mapping[str, "pb.AttributeProto"]


def arguments_of(body: Graph, given: Iterable[pb.AttributeProto]) -> Arguments:
    assert isinstance(body.proto, pb.FunctionProto)
    return {attribute.name: attribute for attribute in (*body.proto.attribute_proto, *given)}


def resolved(
    attributes: Iterable[pb.AttributeProto], arguments: Arguments
) -> list[pb.AttributeProto]:
    """A reference to what the call leaves out is dropped. Subgraphs stay as they are."""
    found = []
    for attribute in attributes:
        if not attribute.ref_attr_name:
            found.append(attribute)
        elif attribute.ref_attr_name in arguments:
            found.append(renamed := pb.AttributeProto())
            renamed.CopyFrom(arguments[attribute.ref_attr_name])
            renamed.name = attribute.name
    return found


def bind(nodes: Iterable[pb.NodeProto], arguments: Arguments) -> None:
    """In place, and in their subgraphs too."""
    for node in nodes:
        for attribute in node.attribute:
            bind(attribute.g.node, arguments)
        if any(attribute.ref_attr_name for attribute in node.attribute):
            settled = pb.NodeProto(attribute=resolved(node.attribute, arguments))
            del node.attribute[:]
            node.attribute.extend(settled.attribute)
