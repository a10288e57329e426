"""A model as one graph of nodes and values, whose wires cross into subgraphs and functions."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.model.graph import Graph, Model, Node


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

    @property
    def is_carried(self) -> bool:
        """Whether it leads from an output of a loop's body back to an input of that body."""
        source = self.source
        return isinstance(source, Port) and source.is_output and isinstance(self.target, Port)


def maker(graph: Graph, name: str) -> Vertex:
    home = graph.resolve(name) or graph.root
    return Port(home, name) if name in home.given else home.producers.get(name, Port(home, name))


def is_stored(vertex: Vertex) -> bool:
    """Whether it is an initializer or a Constant."""
    if isinstance(vertex, Node):
        return vertex.op_type == "Constant"
    return not vertex.is_output and vertex.name in vertex.graph.stored


def _wires(graph: Graph, names: Iterable[str], target: Vertex) -> list[Wire]:
    return [Wire(maker(graph, name), target, graph, name) for name in dict.fromkeys(names) if name]


class Wiring:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._operands: dict[Node, list[Wire]] = {}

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
            # The place may be one in another form of the model, with its nodes in another order.
            named = (node for node in graph.nodes if at.node and node.name == at.node)
            return next(same, None) or next(named, None) or graph.producers.get(at.output or "")
        if at.value and at.value in graph.outputs and at.value not in graph.given:
            return Port(graph, at.value, is_output=True)
        return maker(graph, at.value) if at.value and graph.resolve(at.value) else None

    def users(self, body: Graph) -> list[Node]:
        """The node that holds a subgraph, or those that call a function."""
        return [body.owner] if body.owner else self._callers.get(body, [])

    def incoming(self, vertex: Vertex, calls: Container[Node] = ()) -> list[Wire]:
        """A function's input is wired to one call: the first among `calls`, or else the first."""
        graph = vertex.graph
        if isinstance(vertex, Node):
            if vertex not in self._operands:
                self._operands[vertex] = _wires(graph, vertex.inputs, vertex)
            return self._operands[vertex]
        if vertex.is_output:
            return _wires(graph, [vertex.name], vertex)
        if not (users := self.users(graph)) or vertex.name not in graph.inputs:
            return []
        user = next((user for user in users if user in calls), users[0])
        position = graph.inputs.index(vertex.name)
        return _wires(user.graph, user.inputs[position : position + 1], vertex)

    def returned(self, vertex: Vertex) -> list[Wire]:
        """From the outputs of its subgraphs, or of the function that it calls."""
        if not isinstance(vertex, Node):
            return []
        bodies = filter(None, (*vertex.subgraphs.values(), vertex.callee))
        return [Wire(Port(b, name, True), vertex, b, name) for b in bodies for name in b.outputs]

    def results(self, vertex: Vertex, name: str) -> list[Wire]:
        """Those of the `returned` wires that become the node's output of this name."""
        if not isinstance(vertex, Node) or name not in vertex.outputs:
            return []
        # The body of a Loop gives its condition first.
        position = vertex.outputs.index(name) + (1 if vertex.op_type == "Loop" else 0)
        return [w for w in self.returned(vertex) if w.name in w.graph.outputs[position:][:1]]

    def carried(self, vertex: Vertex) -> Wire | None:
        """To an input of the body of a Loop or a Scan, from the output that it takes next."""
        body, loop = vertex.graph, vertex.graph.owner
        if not loop or isinstance(vertex, Node) or vertex.is_output:
            return None
        if loop.op_type == "Loop":
            names = dict(zip(body.inputs[1:], body.outputs, strict=False))
        elif loop.op_type == "Scan":
            states = body.inputs[: len(body.inputs) - loop.setting("num_scan_inputs", 0)]
            names = dict(zip(states, body.outputs, strict=False))
        else:
            return None
        name = names.get(vertex.name)
        return Wire(Port(body, name, True), vertex, body, name) if name else None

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

    def way(
        self,
        start: Vertex,
        end: Vertex,
        calls: Container[Node] = (),
        avoids: Callable[[Node], bool] = lambda _: False,
    ) -> list[Wire]:
        """A shortest one through no node that it `avoids`. Empty if there is none."""
        onward: dict[Vertex, Wire | None] = {end: None}
        for vertex in (queue := [end]):
            if vertex == start:
                break
            if vertex != end and isinstance(vertex, Node) and avoids(vertex):
                continue
            for wire in (*self.incoming(vertex, calls), *self.returned(vertex)):
                if wire.source not in onward:
                    onward[wire.source] = wire
                    queue.append(wire.source)
        found: list[Wire] = []
        while step := onward.get(found[-1].target if found else start):
            found.append(step)
        return found
