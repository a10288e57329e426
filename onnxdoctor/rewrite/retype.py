"""Changes what a graph declares of its values, in place."""

from collections.abc import Mapping

from onnxdoctor.core.valuetypes import clash
from onnxdoctor.model.graph import Graph
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import from_proto


def declare(declaration: pb.ValueInfoProto, new: pb.TypeProto) -> None:
    """Make a declaration say this type, keeping what it adds where the two agree."""
    old = declaration.type
    if not new.ByteSize():
        return
    merged = pb.TypeProto(denotation=old.denotation or None)
    merged.MergeFrom(new)
    if old.HasField("tensor_type") and not clash(from_proto(new), from_proto(old)):
        if not new.tensor_type.HasField("shape"):
            return
        for before, after in zip(
            old.tensor_type.shape.dim, merged.tensor_type.shape.dim, strict=False
        ):
            if after.WhichOneof("value") is None:
                after.CopyFrom(before)
            elif before.denotation:
                after.denotation = before.denotation
    old.CopyFrom(merged)


def redeclare(graph: Graph, types: Mapping[str, pb.TypeProto]) -> None:
    """The main graph's outputs get these types. A subgraph need not declare any, so loses them."""
    for role, declared in graph.declared():
        if declared.name in types and graph.owner is not None:
            declared.ClearField("type")
        elif declared.name in types and role != "input":
            declare(declared, types[declared.name])
