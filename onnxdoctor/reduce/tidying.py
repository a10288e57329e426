"""Edits that make a model plainer. Each is a proposal: the fault may lie in what it removes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import public_type
from onnxdoctor.model import constants, external, tensors
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.remove import remove_nodes, remove_where
from onnxdoctor.rewrite.replace import bypass

MAX_INLINED = 1 << 28  # bytes of external data that are moved into the model


class Place(NamedTuple):
    """The position of a node, as indices that also hold in a copy of its model."""

    graph: int
    node: int


def bypassable(analysis: Analysis) -> list[Place]:
    """Lists the nodes in subgraphs and functions whose removal changes no reader's input type."""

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
    """Copies a model without the nodes at `places`. Their readers get their first input instead.

    A subgraph cannot be cut as the main graph is, since it cannot be given new inputs.
    """
    copy = model.copy()
    for number, graph in enumerate(copy.graphs):
        bypass(graph, [node for node in graph.order if Place(number, node.index) in places])
    return copy.reindexed()


def _constants_to_initializers(model: Model) -> None:
    held = {node: constants.held_by(node) for node in model.main.nodes}
    moved = {node: tensor for node, tensor in held.items() if isinstance(tensor, pb.TensorProto)}
    for node, tensor in moved.items():
        model.proto.graph.initializer.append(tensor)
        model.proto.graph.initializer[-1].name = node.outputs[0]
    remove_nodes(model.main, moved)


def _inline_external_data(model: Model) -> None:
    """Moves external data into the model, so that it does not need the original's data file."""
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
    remove_where(model.proto.opset_import, lambda entry: entry.domain not in used)


TIDYINGS: tuple[Callable[[Model], None], ...] = (
    _constants_to_initializers,
    _inline_external_data,
    _drop_annotations,
    _drop_metadata,
    _drop_unused_opsets,
)
