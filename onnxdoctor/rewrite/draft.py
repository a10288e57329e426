"""A copy of a model that is being edited, and that is tidied when the edits are done."""

from collections.abc import Iterable

from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.build import Builder
from onnxdoctor.rewrite.insert import claim_name
from onnxdoctor.rewrite.remove import remove_initializers, remove_nodes, remove_where
from onnxdoctor.rewrite.replace import reorder


class Draft:
    """Its methods take the nodes and the graphs of the original."""

    def __init__(self, original: Model) -> None:
        self._original, self.model = original, original.copy()
        self._nodes = dict(zip(original.nodes, self.model.nodes, strict=True))
        self._graphs = dict(zip(original.graphs, self.model.graphs, strict=True))

    def node(self, node: Node) -> pb.NodeProto:
        return self._nodes[node].proto

    def graph(self, graph: Graph) -> Graph:
        return self._graphs[graph]

    def name(self, wanted: str) -> str:
        return claim_name(wanted, self.model.taken_names)

    def before(self, node: Node) -> Builder:
        return Builder(self._nodes[node])

    def retire(self, node: Node, names: Iterable[str] | None = None) -> None:
        """Free the names of its results for another maker. It goes once nothing needs it."""
        freed, proto = set(node.outputs if names is None else names) - {""}, self.node(node)
        proto.output[:] = [self.name(f"{n}_old") if n in freed else n for n in proto.output]

    def instead_of(self, node: Node) -> Builder:
        """For nodes that make its results in its place."""
        self.retire(node)
        return self.before(node)

    def rename(self, name: str, node: Node) -> None:
        """Make a new value that nothing reads the first result of a node that is retired."""
        maker = next(n for n in self.graph(node.graph).proto.node if name in n.output)
        maker.output[0] = node.outputs[0]

    def done(self) -> Model:
        """In order, and without what the edits left unused. What was unused before stays."""
        idle = {name for graph in self._original.graphs for name in _unused(graph)}
        model = self.model.reindexed()
        # A body that loses a node may no longer read a value of the graph round it.
        while any([_sweep(graph, idle) for graph in reversed(model.graphs)]):  # noqa: C419
            model = model.reindexed()
        for graph in model.graphs:
            if not graph.is_sorted:
                reorder(graph, graph.order)
            _name_apart(graph)
        return model.reindexed()


def _unused(graph: Graph) -> list[str]:
    """A node counts only if none of its results is read."""
    ends = (node for node in graph.nodes if graph.used.keys().isdisjoint(node.outputs))
    stored = (name for name in graph.stored if name not in graph.used)
    return [*stored, *(name for node in ends for name in node.outputs if name)]


def _sweep(graph: Graph, idle: set[str]) -> bool:
    wanted = {*graph.outputs, *idle, *graph.model.mentioned}
    alive = graph.upstream(graph.makers(wanted))
    wanted.update(name for node in alive for name in node.reads)
    dead = [node for node in graph.nodes if node not in alive]
    unread = graph.stored.keys() - wanted
    if dead:
        remove_nodes(graph, dead)
    if unread and isinstance(graph.proto, pb.GraphProto):
        remove_initializers(graph, unread)
        remove_where(graph.proto.input, lambda declared: declared.name in unread)
    return bool(dead or unread)


def _name_apart(graph: Graph) -> None:
    taken, seen = {node.name for node in graph.nodes}, set[str]()
    for node in graph.nodes:
        if node.name in seen:
            node.proto.name = claim_name(node.name, taken)
        seen.update(filter(None, [node.name]))
