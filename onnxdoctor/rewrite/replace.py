"""Changes the order, the wiring and the names of a graph, in place."""

from collections.abc import Collection, Mapping

from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.remove import remove_nodes


def reorder(graph: Graph, nodes: list[Node]) -> None:
    """Sorted in place, so that the indexes of subgraphs still point into the model."""
    rank = {id(node.proto): position for position, node in enumerate(nodes)}
    graph.proto.node.sort(key=lambda proto: rank[id(proto)])


def bypass(graph: Graph, nodes: Collection[Node]) -> None:
    """Remove these nodes, given in order. Their readers get each one's first operand instead."""
    detours: dict[str, str] = {}
    for node in nodes:
        if first := next(iter(node.proto.input), None):
            detours |= dict.fromkeys(filter(None, node.outputs), detours.get(first, first))
    for reader in graph.nested_nodes() if detours else ():
        reader.proto.input[:] = [detours.get(name, name) for name in reader.proto.input]
    remove_nodes(graph, nodes)


def rename_values(body: Graph, names: Mapping[str, str]) -> None:
    for graph in body.walk():
        for node in graph.nodes:
            if not node.name and (first := next(filter(None, node.outputs), "")) in names:
                node.proto.name = first  # which is how it was known
            node.proto.input[:] = [names.get(name, name) for name in node.inputs]
            node.proto.output[:] = [names.get(name, name) for name in node.outputs]
        stored = [t if isinstance(t, pb.TensorProto) else t.values for _, t in graph.initializers]
        for named in (*stored, *(info for _, info in graph.declared())):
            named.name = names.get(named.name, named.name)  # type: ignore[attr-defined]
