"""Gives a chain of integer nodes the float values that the reference has, to compare them at."""

from onnxdoctor.inference.quantised import result_scale
from onnxdoctor.model.graph import Graph, Model
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import claim_name, make_node

_SUFFIX = "_quantized"  # which onnxruntime's quantiser adds to a value's name


def unchained(model: Model, reference: Model) -> Model | None:
    """A copy that computes the same, through a round trip after each node. None if it has none."""
    taken, trips = set(model.taken_names), {}
    for node in model.main.nodes:
        if (scale := result_scale(node)) and (
            twin := _twin(node.outputs[0], reference.main, taken)
        ):
            taken.add(twin)
            trips[node] = twin, scale
    if not trips:
        return None
    copy = model.copy()
    nodes = copy.proto.graph.node
    for node, (twin, scale) in trips.items():  # at the end, so that each node keeps its index
        nodes[node.index].output[0] = own = claim_name(node.outputs[0], taken)
        nodes.append(make_node("DequantizeLinear", [own, *scale], twin))
        nodes.append(make_node("QuantizeLinear", [twin, *scale], node.outputs[0]))
    return copy.reindexed()


def _twin(name: str, reference: Graph, taken: set[str]) -> str | None:
    """A Relu or a Clip that is gone was folded into the range, so the value is its result."""
    twin = name.removesuffix(_SUFFIX)
    match reference.readers.get(twin, []):
        case [(reader, 0)] if reader.op_type in ("Relu", "Clip"):
            twin = twin if reader.outputs[0] + _SUFFIX in taken else reader.outputs[0]
    return twin if twin in reference.producers and twin not in taken else None


def rechained(model: Model) -> Model:
    """Without the round trips that `unchained` put in, where both of their nodes are left."""
    draft, main = Draft(model), model.main
    for node in (n for n in main.nodes if n.op_type == "QuantizeLinear" and not n.name):
        back = main.producers.get(node.inputs[0])
        if not back or back.op_type != "DequantizeLinear" or back.inputs[1:] != node.inputs[1:]:
            continue
        if (maker := main.producers.get(back.inputs[0])) and result_scale(maker):
            draft.retire(node)
            draft.node(maker).output[0] = draft.node(back).input[0] = node.outputs[0]
    return draft.done()
