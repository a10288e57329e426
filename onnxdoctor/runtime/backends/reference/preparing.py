"""Rewrites a model so that it meets the assumptions of onnx's reference evaluator."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from onnxdoctor.model.graph import Graph, Model, canonical_domain
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import loaded, stored_tensors
from onnxdoctor.rewrite.binding import arguments_of, bind
from onnxdoctor.rewrite.replace import reorder


def prepare(model: Model, overridden: Container[tuple[str, str]]) -> None:
    """Edits the model in place.

    `overridden` has the domain and name of each operator that has an implementation in Python. Such
    an operator is used in preference to a function of the model with the same name.
    """
    for stored in stored_tensors(model):
        if not isinstance(stored.holder, Graph) and stored.has_external_data:
            stored.proto.CopyFrom(loaded(stored.proto, model))
    for graph in model.graphs:
        if not graph.is_sorted:
            reorder(graph, graph.order)
    for imports in (model.proto.opset_import, *(f.opset_import for f in model.proto.functions)):
        for entry in imports:
            entry.domain = canonical_domain(entry.domain)
    for node in model.nodes:
        node.proto.domain = node.domain
    _specialise_functions(model, overridden)


def _specialise_functions(model: Model, overridden: Container[tuple[str, str]]) -> None:
    """Replaces each function by one copy for each set of attributes that it is called with.

    The evaluator supports neither default attributes nor overloads, and its unary operators take no
    attribute that refers to the caller's. A copy is listed after the functions that it calls.
    """
    copies: dict[tuple[object, ...], pb.FunctionProto] = {}

    def redirect(nodes: Iterable[pb.NodeProto], caller: pb.ModelProto | pb.FunctionProto) -> None:
        for node in _walk(nodes):
            key = (node.domain, node.op_type, node.overload)
            if key not in model.functions or key[:2] in overridden:
                continue
            call = (key, *(attribute.SerializeToString() for attribute in node.attribute))
            if call not in copies:
                copy = pb.FunctionProto.FromString(model.functions[key].proto.SerializeToString())
                bind(copy.node, arguments_of(model.functions[key], node.attribute))
                del copy.attribute[:], copy.attribute_proto[:]
                redirect(copy.node, copy)
                copy.domain = f"{copy.domain}#{len(copies)}"
                copies[call] = copy
            node.domain = copies[call].domain
            del node.attribute[:]
            caller.opset_import.add(domain=node.domain, version=1)

    redirect(model.proto.graph.node, model.proto)
    del model.proto.functions[:]
    model.proto.functions.extend(copies.values())


def _walk(nodes: Iterable[pb.NodeProto]) -> Iterator[pb.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _walk(attribute.g.node)
