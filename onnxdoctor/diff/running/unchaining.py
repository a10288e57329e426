"""Exposes float values inside a chain of QLinear nodes, to compare them with the float model's."""

from onnxdoctor.inference.quantised import result_scale
from onnxdoctor.model.graph import Graph, Model
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import claim_name, make_node

_SUFFIX = "_quantized"  # what onnxruntime's quantiser appends to a value's name


def unchained(model: Model, reference: Model) -> Model | None:
    """Copies a model, with a DequantizeLinear and a QuantizeLinear after each QLinear node.

    The copy computes the same results. Each new float value is named after its counterpart in
    `reference`. Gives None if no node's result has such a counterpart.
    """
    taken, trips = set(model.taken_names), {}
    for node in model.main.nodes:
        if (scale := result_scale(node)) and (
            twin := _float_name(node.outputs[0], reference.main, taken)
        ):
            taken.add(twin)
            trips[node] = twin, scale
    if not trips:
        return None
    copy = model.copy()
    nodes = copy.proto.graph.node
    for node, (twin, scale) in trips.items():  # appended, so that each node keeps its index
        nodes[node.index].output[0] = own = claim_name(node.outputs[0], taken)
        nodes.append(make_node("DequantizeLinear", [own, *scale], twin))
        nodes.append(make_node("QuantizeLinear", [twin, *scale], node.outputs[0]))
    return copy.reindexed()


def _float_name(name: str, reference: Graph, taken: set[str]) -> str | None:
    """Finds the name in the float model for the quantised value `name`, if that name is free.

    The quantiser folds a Relu or a Clip into the range of the value before it. The quantised value
    then stands for the result of that Relu or Clip.
    """
    twin = name.removesuffix(_SUFFIX)
    match reference.readers.get(twin, []):
        case [(reader, 0)] if reader.op_type in ("Relu", "Clip"):
            twin = twin if reader.outputs[0] + _SUFFIX in taken else reader.outputs[0]
    return twin if twin in reference.producers and twin not in taken else None


def rechained(model: Model) -> Model:
    """Removes each pair of nodes that `unchained` added, if both of them are still there."""
    draft, main = Draft(model), model.main
    for node in (n for n in main.nodes if n.op_type == "QuantizeLinear" and not n.name):
        back = main.producers.get(node.inputs[0])
        if not back or back.op_type != "DequantizeLinear" or back.inputs[1:] != node.inputs[1:]:
            continue
        if (maker := main.producers.get(back.inputs[0])) and result_scale(maker):
            draft.retire(node)
            draft.node(maker).output[0] = draft.node(back).input[0] = node.outputs[0]
    return draft.done()
