"""A model as one graph of nodes and values, whose wires cross into subgraphs and functions."""

from __future__ import annotations

from collections.abc import Container, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.model.graph import Graph, Model, Node

_READ_ONLY_SIZES = ("Shape", "Size")


class Port(NamedTuple):
    """An input, an initializer or an output of a graph, or a name that nothing defines."""

    graph: Graph
    name: str
    is_output: bool = False


Vertex: TypeAlias = Node | Port


class Wire(NamedTuple):
    source: Vertex
    target: Vertex
    graph: Graph  # the one in which the value has this name
    name: str


def maker(graph: Graph, name: str) -> Vertex:
    home = graph.resolve(name) or graph.root
    return Port(home, name) if name in home.given else home.producers.get(name, Port(home, name))


class Wiring:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._incoming: dict[Vertex, list[Wire]] = {}

    @cached_property
    def _graphs(self) -> dict[str | None, Graph]:
        return {None: self._model.main} | {g.path: g for g in reversed(self._model.graphs)}

    @cached_property
    def _callers(self) -> dict[Graph, list[Node]]:
        found: dict[Graph, list[Node]] = {}
        for node in self._model.nodes:
            if body := node.callee:
                found.setdefault(body, []).append(node)
        return found

    def graph(self, at: Location) -> Graph | None:
        return self._graphs.get(at.graph)

    def find(self, at: Location) -> Vertex | None:
        """None for a graph or the model as a whole."""
        if (graph := self.graph(at)) is None:
            return None
        if at.node_index is not None:
            nodes = graph.nodes[at.node_index : at.node_index + 1]
            same = (node for node in nodes if node.first_output == at.output)
            return next(same, None) or graph.producers.get(at.output or "")
        if at.value and at.value in graph.outputs and at.value not in graph.given:
            return Port(graph, at.value, is_output=True)
        return maker(graph, at.value) if at.value and graph.resolve(at.value) else None

    def users(self, body: Graph) -> list[Node]:
        """The node that holds a subgraph, or those that call a function."""
        return [body.owner] if body.owner else self._callers.get(body, [])

    def incoming(self, vertex: Vertex) -> list[Wire]:
        if vertex not in self._incoming:
            wires = (
                Wire(maker(g, name), vertex, g, name) for g, name in self._reads(vertex) if name
            )
            self._incoming[vertex] = list(dict.fromkeys(wires))
        return self._incoming[vertex]

    def _reads(self, vertex: Vertex) -> Iterator[tuple[Graph, str]]:
        if isinstance(vertex, Node):
            yield from ((vertex.graph, name) for name in vertex.inputs)
        elif vertex.is_output:
            yield vertex.graph, vertex.name
        elif vertex.name in vertex.graph.inputs:
            position = vertex.graph.inputs.index(vertex.name)
            for user in self.users(vertex.graph):
                yield from ((user.graph, name) for name in user.inputs[position : position + 1])

    def returned(self, vertex: Vertex) -> list[Wire]:
        """From the outputs of its subgraphs, or of the function that it calls."""
        if not isinstance(vertex, Node):
            return []
        bodies = filter(None, (*vertex.subgraphs.values(), vertex.callee))
        return [Wire(Port(b, name, True), vertex, b, name) for b in bodies for name in b.outputs]

    def outgoing(self, vertex: Vertex) -> Iterator[Wire]:
        graph = vertex.graph
        if isinstance(vertex, Port) and vertex.is_output:
            yield from (Wire(vertex, user, graph, vertex.name) for user in self.users(graph))
            return
        for name in dict.fromkeys(vertex.outputs) if isinstance(vertex, Node) else [vertex.name]:
            if name and name in graph.outputs:
                yield Wire(vertex, Port(graph, name, True), graph, name)
            readers = dict.fromkeys(node for node, _ in graph.readers.get(name, ()))
            yield from (Wire(vertex, node, graph, name) for node in readers)

    def way(self, start: Vertex, end: Vertex) -> list[Wire]:
        """A shortest one: that of the data if there is any, or else that of its sizes."""
        return self._search(start, end, _READ_ONLY_SIZES) or self._search(start, end, ())

    def _search(self, start: Vertex, end: Vertex, shunned: Container[str]) -> list[Wire]:
        onward: dict[Vertex, Wire | None] = {end: None}
        for vertex in (queue := [end]):
            if vertex == start:
                break
            if vertex == end or not isinstance(vertex, Node) or vertex.op_type not in shunned:
                for wire in (*self.incoming(vertex), *self.returned(vertex)):
                    if wire.source not in onward:
                        onward[wire.source] = wire
                        queue.append(wire.source)
        found: list[Wire] = []
        while step := onward.get(found[-1].target if found else start):
            found.append(step)
        return found
