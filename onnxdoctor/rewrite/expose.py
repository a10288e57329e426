"""Makes inner values of the main graph into outputs."""

from collections.abc import Iterable

from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb


def exposed(model: Model, names: Iterable[str]) -> pb.ModelProto:
    """A copy. Each node gets a name, so that a runtime's errors can tell them apart."""
    proto = pb.ModelProto()
    proto.CopyFrom(model.proto)
    own = set(model.main.outputs)
    proto.graph.output.extend(pb.ValueInfoProto(name=name) for name in names if name not in own)
    for node, copy in zip(model.main.nodes, proto.graph.node, strict=True):
        copy.name = node.name or f"#{node.index}"
    return proto
