"""Replaces some of a model's nodes, either for good or behind If nodes that inputs switch."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onnxdoctor.model.graph import Graph, Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.repair.quantised.sites import Site
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.extract import SEPARATE_INITIALIZERS_SINCE_IR
from onnxdoctor.rewrite.insert import claim_name, make_node
from onnxdoctor.rewrite.replace import rename_values


class Graft(NamedTuple):
    """Nodes and weights to put into a model.

    Each node replaces the model's node that has an output of the same name.
    """

    kind: str
    nodes: Sequence[pb.NodeProto] = ()
    tensors: Sequence[pb.TensorProto] = ()


def grafted(
    model: Model, grafts: Iterable[Graft], inputs: Iterable[pb.ValueInfoProto] = ()
) -> Model:
    draft, main, grafts = Draft(model), model.main, [*grafts]
    nodes = {tuple(node.output): node for graft in grafts for node in graft.nodes}
    written = {name for names in nodes for name in names}
    draft.model.taken_names.update(written)
    for node in {*main.makers(written)}:
        draft.retire(node, written)
    graph = draft.model.proto.graph
    graph.node.extend(nodes.values())
    graph.input.extend(inputs)
    graph.initializer.extend({t.name: t for graft in grafts for t in graft.tensors}.values())
    draft.model.proto.ir_version = max(model.proto.ir_version, SEPARATE_INITIALIZERS_SINCE_IR)
    return draft.done()


def switched(site: Site, grafts: Sequence[Graft], flags: Sequence[str], taken: set[str]) -> Graft:
    """Combines a site's grafts into nested If nodes, so that one session can try any of them.

    There is a flag for each graft but the last. The first graft whose flag is false runs, or the
    last graft if all are true.
    """
    ends = [*site.ends.values()]
    rest = _branch(site, grafts[-1], taken)
    for graft, flag in zip(grafts[-2::-1], flags[::-1], strict=True):
        node = make_node(
            "If", [flag], "", then_branch=rest, else_branch=_branch(site, graft, taken)
        )
        node.output[:] = [claim_name(name, taken) for name in ends]
        outputs = (pb.ValueInfoProto(name=name) for name in node.output)
        rest = pb.GraphProto(name=flag, node=[node], output=outputs)
    rest.node[0].output[:] = ends
    return Graft("any", rest.node, [tensor for graft in grafts for tensor in graft.tensors])


def _branch(site: Site, graft: Graft, taken: set[str]) -> pb.GraphProto:
    written = {name for node in graft.nodes for name in node.output}
    own = (node.proto for node in site.nodes if written.isdisjoint(node.outputs))
    model, ends = site.nodes[0].graph.model, [*site.ends.values()]
    whole = Graph(pb.GraphProto(node=[*own, *graft.nodes]), model, model.opsets)
    needed = (node.proto for node in whole.in_order(whole.upstream(whole.makers(ends))))
    outputs = (pb.ValueInfoProto(name=name) for name in ends)
    body = Graph(
        proto := pb.GraphProto(name=graft.kind, node=needed, output=outputs), model, model.opsets
    )
    rename_values(
        body, {name: claim_name(f"{name}/{graft.kind}", taken) for name in body.producers}
    )
    for node in proto.node:
        node.ClearField("name")
    return proto
