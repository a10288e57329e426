"""Edits that make a model plainer. Each is a proposal: the fault may lie in what it removes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import public_type
from onnxdoctor.model import editing, external, tensors
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.reduce.cutting import is_constant

MAX_INLINED = 1 << 28  # bytes of external data that are moved into the model


class Place(NamedTuple):
    """Of a node, in a way that holds for a copy of its model."""

    graph: int
    node: int


def bypassable(analysis: Analysis) -> list[Place]:
    """The nodes of subgraphs and functions without which no other node sees another type."""

    def is_transparent(node: Node) -> bool:
        graph = node.graph
        values = (analysis.value(graph, name) for name in (*node.inputs[:1], *node.outputs) if name)
        kinds = {value and public_type(analysis.fact(value)) for value in values}
        is_read = any(name in graph.used for name in node.outputs)
        keeps_type = bool(node.inputs) and len(kinds) == 1
        return {*graph.outputs}.isdisjoint(node.outputs) and (keeps_type or not is_read)

    inner = list(enumerate(analysis.model.graphs))[1:]
    return [Place(at, n.index) for at, graph in inner for n in graph.nodes if is_transparent(n)]


def bypassed(model: Model, places: Collection[Place]) -> Model:
    """No input can be cut into a subgraph, so a node's readers get its first operand instead."""
    copy = model.copy()
    for number, graph in enumerate(copy.graphs):
        doomed = [node for node in graph.order if Place(number, node.index) in places]
        detours: dict[str, str] = {}
        for node in doomed:
            if first := next(iter(node.proto.input), None):
                detours |= dict.fromkeys(filter(None, node.outputs), detours.get(first, first))
        for reader in (node for inner in graph.walk() for node in inner.nodes) if detours else ():
            reader.proto.input[:] = [detours.get(name, name) for name in reader.proto.input]
        editing.remove_nodes(graph, doomed)
    return copy.reindexed()


def _constants_to_initializers(model: Model) -> None:
    def held(node: Node) -> pb.TensorProto | None:
        if not is_constant(node) or len(node.attributes) != 1 or len(node.outputs) != 1:
            return None
        match attribute := node.attributes[0]:
            case pb.AttributeProto(name="value_int"):
                return tensors.make_tensor("int64", (), [attribute.i])
            case pb.AttributeProto(name="value_ints"):
                return tensors.make_tensor("int64", [len(attribute.ints)], attribute.ints)
            case pb.AttributeProto(name="value_float"):
                return tensors.make_tensor("float32", (), [attribute.f])
            case pb.AttributeProto(name="value_floats"):
                return tensors.make_tensor("float32", [len(attribute.floats)], attribute.floats)
        return attribute.t if attribute.name == "value" else None

    moved = {node: tensor for node in model.main.nodes if (tensor := held(node)) is not None}
    for node, tensor in moved.items():
        model.proto.graph.initializer.append(tensor)
        model.proto.graph.initializer[-1].name = node.outputs[0]
    editing.remove_nodes(model.main, moved)


def _inline_external_data(model: Model) -> None:
    """Or else the whole data file of the large model would have to go along."""
    outside = [s.proto for s in tensors.stored_tensors(model) if s.has_external_data]
    if sum(map(tensors.needed_entries, outside)) <= MAX_INLINED:
        for tensor in outside:
            if external.is_external(tensor) and tensors.raw_extent(tensor, model):
                tensor.CopyFrom(tensors.loaded(tensor, model))


def _drop_annotations(model: Model) -> None:
    for graph in model.graphs:
        del graph.proto.value_info[:]


def _drop_metadata(model: Model) -> None:
    protos: list[Any] = [
        model.proto,
        *(g.proto for g in model.graphs),
        *(n.proto for n in model.nodes),
    ]
    for proto in protos:
        proto.ClearField("doc_string")
        proto.ClearField("metadata_props")


def _drop_unused_opsets(model: Model) -> None:
    used = {"", "ai.onnx", *(node.domain for node in model.nodes)}
    editing.remove_where(model.proto.opset_import, lambda entry: entry.domain not in used)


TIDYINGS: tuple[Callable[[Model], None], ...] = (
    _constants_to_initializers,
    _inline_external_data,
    _drop_annotations,
    _drop_metadata,
    _drop_unused_opsets,
)
