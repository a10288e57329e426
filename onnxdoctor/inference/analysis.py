"""What inference has found out about a model. It is complete, and nothing changes it."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

from onnxdoctor.inference.axes import shape_in
from onnxdoctor.inference.describe import is_stated
from onnxdoctor.inference.engine import Engine
from onnxdoctor.inference.facts import Fact, join, map_dims
from onnxdoctor.inference.functions import expand
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.inference.protos import from_type, to_type
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Loss, Scope, Value
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import Schema
from onnxdoctor.model.types import declared_types
from onnxdoctor.rewrite.binding import resolved
from onnxdoctor.symbolic import Dim, Expr, Knowledge, SizeKind, Symbol, lower, render, upper
from onnxdoctor.symbolic.algebra import complexity
from onnxdoctor.symbolic.summary import Need, Statement, summarise


class Visit(NamedTuple):
    """One node in one call of its function. In a loop, what is known holds for every iteration."""

    node: Node
    scope: Scope

    @property
    def operands(self) -> list[Value | None]:
        return [self.scope.lookup(name) for name in self.node.inputs]

    @property
    def results(self) -> list[Value | None]:
        return [self.scope.lookup(name) for name in self.node.outputs]

    @property
    def attributes(self) -> list[pb.AttributeProto]:
        return resolved(self.node.attributes, self.scope.arguments or {})

    @property
    def bodies(self) -> Sequence[Scope]:
        return self.scope.bodies.get(self.node, ())

    @property
    def trips(self) -> Dim | None:
        """How often a Loop, a Scan or a SequenceMap runs its body."""
        return self.scope.trips.get(self.node)

    @property
    def is_random(self) -> bool:
        traits = traits_of(self.node)
        return bool(traits.random) and traits.is_random(
            [v.fact if v else None for v in self.operands]
        )


def scopes_within(*roots: Scope) -> list[Scope]:
    """With those of their calls and subgraphs. Calls on equal facts share one."""
    found = dict.fromkeys(queue := list(roots))
    for scope in queue:
        for inner in (inner for bodies in scope.bodies.values() for inner in bodies):
            if inner not in found:
                found[inner] = None
                queue.append(inner)
    return queue


@dataclass(frozen=True)
class Walked:
    """A finished walk."""

    engine: Engine
    main: Scope
    uncalled: Sequence[Scope]  # functions
    defaults: Sequence[Value]  # the inputs whose default was used

    @cached_property
    def scopes(self) -> dict[Graph, list[Scope]]:
        found: dict[Graph, list[Scope]] = {}
        for scope in scopes_within(self.main, *self.uncalled):
            found.setdefault(scope.graph, []).append(scope)
        return found


@dataclass(frozen=True)
class Analysis:
    model: Model
    pins: Pins
    findings: tuple[Finding, ...]
    _assumed: Walked  # with the inputs' defaults and the declared types: the source of types
    _proven: Walked  # with neither: the source of constraints

    @cached_property
    def proven(self) -> Analysis:
        """The same without assumptions: what may be written into the model."""
        return replace(self, _assumed=self._proven)

    @property
    def main(self) -> Scope:
        return self._assumed.main

    @property
    def defaults(self) -> list[str]:
        """The inputs whose default was used."""
        return [value.name for value in self._assumed.defaults]

    @property
    def declared(self) -> Container[Value]:
        """The values whose declared type was used."""
        return self._assumed.engine.claims.used

    @property
    def sizes(self) -> Mapping[str, Dim]:
        """The named sizes of the inputs."""
        return self._assumed.engine.symbols.named

    @property
    def unchecked(self) -> Mapping[Node, str]:
        """With the reason."""
        return self._assumed.engine.unchecked

    @property
    def knowledge(self) -> Knowledge:
        return self._assumed.engine.knowledge

    def origin(self, size: Symbol) -> Loss | None:
        """Where a size was lost, or came to depend on data."""
        return self._assumed.engine.symbols.origins.get(size.serial)

    def widest(self, size: Symbol) -> Dim:
        """Without the narrower bounds that were learned on the way."""
        issued = self._assumed.engine.symbols.as_issued(size.dim)
        return size.within(max(lower(issued), 0), upper(issued))

    def visits(self, *op_types: str) -> Iterator[Visit]:
        """The nodes that the main graph leads to, of these types or of any, once for each call."""
        return (
            Visit(node, scope)
            for scope in scopes_within(self.main)
            for node in scope.graph.nodes
            if not op_types or node.op_type in op_types
        )

    @cached_property
    def idle_bodies(self) -> set[Graph]:
        """The subgraphs that are proven never to run."""
        scopes = self._assumed.scopes
        return {graph for graph, found in scopes.items() if not any(s.runs for s in found)}

    def visit(self, node: Node) -> Visit:
        """In the first call of its function."""
        return Visit(node, self._assumed.scopes[node.graph][0])

    def value(self, graph: Graph, name: str) -> Value | None:
        """In a function, with what holds in all of its calls."""
        found = [v for scope in self._assumed.scopes.get(graph, ()) if (v := scope.lookup(name))]
        if len(found) <= 1:
            return next(iter(found), None)
        return found[0].renamed(name, reduce(join, (value.fact for value in found)))

    def output_axes(self) -> Iterator[tuple[str, Value, list[tuple[int | str | None, Dim]]]]:
        """Each output of the model, with what each axis is declared to be and what it is."""
        main = self.model.main
        for name, declared in declared_types(main, "output").items():
            if value := self.value(main, name):
                labels = getattr(declared, "shape", None) or ()
                yield name, value, [*zip(labels, shape_in(value), strict=False)]

    def values(self, graph: Graph) -> dict[str, Value]:
        scopes = self._assumed.scopes.get(graph, ())
        if len(scopes) == 1:
            return {name: value for name, value in scopes[0].values.items() if value}
        return {n: v for scope in scopes[:1] for n in scope.values if (v := self.value(graph, n))}

    def fact(self, value: Value) -> Fact:
        """Inputs stay as they are declared. Other sizes are said as simply as the needs allow."""

        def simplest(dim: Dim) -> Dim:
            return min(dim, self.knowledge.simplify(dim), key=complexity)

        fact = value.fact if value.maker == "input" else map_dims(value.fact, simplest)
        return self._assumed.engine.claims.labels.aliased(fact)

    def declaration(self, graph: Graph, name: str) -> pb.TypeProto:
        """A value's type as a model would declare it. Empty if it is not known."""
        value = self.value(graph, name)
        return to_type(self.fact(value), _label) if value else pb.TypeProto()

    def expansion(self, visit: Visit, schema: Schema, opset: int) -> list[Scope] | None:
        """The body that the standard defines an operator by, typed in a walk of its own."""
        engine = Engine(self.model, {}, trust_claims=False)
        operands = [
            v and Value(v.name, from_type(to_type(v.fact)), v.maker) for v in visit.operands
        ]
        for value in filter(None, operands):
            engine.symbols.name_unknowns(value, visit.node)
        found = expand(engine, visit.node, schema, visit.attributes, operands, opset)
        return found and scopes_within(found[0])

    @property
    def every_need(self) -> Sequence[Need[Node]]:
        """Also those on sizes that depend on data, or are not known."""
        return self._proven.engine.progress.needs

    @cached_property
    def needs(self) -> list[Need[Node]]:
        """The conditions that are on input sizes alone."""
        return [
            need
            for need in self.every_need
            if all(size.kind <= SizeKind.ANONYMOUS for size in need.condition.symbols)
        ]

    @cached_property
    def constraints(self) -> list[Statement[Node]]:
        return summarise(self.needs)


def _label(dim: Dim) -> str | None:
    if not is_stated(dim):
        return None
    atom = dim.atom if isinstance(dim, Expr) else None
    return atom.name if isinstance(atom, Symbol) else render(dim)
