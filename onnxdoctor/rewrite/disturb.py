"""A model in which something can be added to inner values."""

from collections.abc import Mapping

from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import to_proto
from onnxdoctor.rewrite.insert import claim_name, make_node


def disturbed(model: Model, types: Mapping[str, str]) -> tuple[Model, dict[str, str]]:
    """A copy, and the new input that is added to each of these values of the main graph."""
    copy, taken = model.copy(), set(model.taken_names)
    graph, inputs = copy.proto.graph, {n: claim_name(f"{n}/added", taken) for n in types}
    own = {name: claim_name(f"{name}/own", taken) for name in types}
    sums = {name: make_node("Add", [own[name], inputs[name]], name) for name in types}
    nodes = []
    for name, dtype in types.items():
        graph.input.add(name=inputs[name], type=to_proto(TensorType(dtype)))
        if name not in model.main.producers:  # an input keeps its name, so its readers change
            sums[name] = make_node("Add", [name, inputs[name]], own[name])
            nodes.append(sums[name])
            for reader in copy.main.nested_nodes():
                reader.proto.input[:] = [own[n] if n == name else n for n in reader.proto.input]
    for node in copy.main.nodes:
        node.proto.output[:] = [own.get(name, name) for name in node.outputs]
        nodes += [node.proto, *(sums[name] for name in node.outputs if name in sums)]
    del graph.node[:]
    graph.node.extend(nodes)
    return copy.reindexed(), inputs
