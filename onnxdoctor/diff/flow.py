"""A graph with its names taken out: operations, and which reads which.

Initializers and Constant nodes are alike here. They are not aligned as nodes are: they are a part
of what their readers look like.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.diff import attributes
from onnxdoctor.diff.weights import Weight
from onnxdoctor.model.graph import FunctionKey, Graph, Node

CAPTURED = -1  # the slot of a value that a node's subgraph reads

Aliases: TypeAlias = Mapping[FunctionKey, FunctionKey]


class Ref(NamedTuple):
    """A value: one result of an operation."""

    op: Op
    slot: int

    @property
    def name(self) -> str:
        return self.op.node.outputs[self.slot] if self.op.node else self.op.name

    @property
    def partner(self) -> Ref | None:
        return Ref(self.op.partner, self.slot) if self.op.partner else None

    def location(self) -> Location:
        return self.op.location(self.name)


class Edge(NamedTuple):
    reader: Op
    slot: int  # of the reader's inputs
    result: int  # which of the producer's outputs


class Op:
    """A node, or else an input, an output or an initializer of its graph."""

    __slots__ = (
        "attributes",
        "bodies",
        "captures",
        "flow",
        "label",
        "name",
        "node",
        "operands",
        "operator",
        "outline",
        "partner",
        "weight",
    )

    def __init__(
        self, flow: Flow, name: str, node: Node | None = None, weight: Weight | None = None
    ) -> None:
        self.flow, self.name, self.node, self.weight = flow, name, node, weight
        self.operands: list[Ref | None] = []
        self.captures: list[Ref] = []
        self.bodies: dict[str, Flow] = {}
        self.attributes: dict[str, Any] = {}
        self.partner: Op | None = None  # in the other model
        # Three likenesses, each closer than the last: the operator; with its attributes and the
        # shapes of its weights; with a sample of their values.
        self.operator: object = None
        self.outline = self.label = 0

    @property
    def title(self) -> str:
        return self.node.label if self.node else f"the output `{self.name}`"

    @property
    def op_type(self) -> str:
        return self.node.op_type if self.node else "output"

    def location(self, value: str | None = None) -> Location:
        if self.node:
            return self.node.location(value)
        return self.flow.graph.location(value or self.name)

    def sources(self) -> Iterator[tuple[int, Ref]]:
        """What it reads, apart from weights, each with its slot."""
        for slot, ref in enumerate(self.operands):
            if ref and not ref.op.weight:
                yield slot, ref
        for ref in self.captures:
            yield CAPTURED, ref

    def results(self) -> list[Ref]:
        names = self.node.outputs if self.node else [self.name]
        return [Ref(self, slot) for slot, name in enumerate(names) if name]


class Flow:
    """`fed` names the inputs that count as such even if they have a default.

    `aliases` gives the other model's name for a function that was renamed.
    """

    def __init__(
        self, graph: Graph, aliases: Aliases, outer: Flow | None = None, fed: Collection[str] = ()
    ) -> None:
        self.graph, self.outer = graph, outer
        self.values: dict[str, Ref] = {}
        self.undefined: dict[str, Op] = outer.undefined if outer else {}
        self.readers: defaultdict[Op, list[Edge]] = defaultdict(list)

        stored = {name for name, _ in graph.initializers if name not in fed}
        self.inputs = [Op(self, name) for name in graph.inputs if name not in stored]
        self.constants = [
            Op(self, name, weight=Weight(tensor, graph.model))
            for name, tensor in graph.initializers
        ]
        self.ops: list[Op] = []
        for node in graph.order:
            op = Op(self, node.name, node, Weight.of_constant(node))
            (self.constants if op.weight else self.ops).append(op)
        self.outputs = [Op(self, name) for name in graph.outputs]
        for op in (*self.inputs, *self.constants, *self.ops):
            for ref in op.results():
                self.values.setdefault(ref.name, ref)

        for op in self.ops:
            self._wire(op, aliases)
        for op in self.outputs:
            op.operands = [self.lookup(op.name)]
        for op in (*self.ops, *self.outputs):
            for slot, ref in op.sources():
                self.readers[ref.op].append(Edge(op, slot, ref.slot))

    def lookup(self, name: str) -> Ref | None:
        if ref := self.values.get(name):
            return ref
        if self.outer:
            return self.outer.lookup(name)
        return Ref(self.undefined.setdefault(name, Op(self, name)), 0) if name else None

    def _wire(self, op: Op, aliases: Aliases) -> None:
        node = op.node
        assert node is not None
        operands = op.operands = [self.lookup(name) for name in node.inputs]
        while operands and operands[-1] is None:
            operands.pop()
        weights = [ref and ref.op.weight for ref in operands]
        op.operator = aliases.get(node.key, node.key)
        settings: object = None
        if node.attributes:
            kernel = weights[1].shape if len(weights) > 1 and weights[1] else None
            op.attributes = attributes.stated(node, kernel)
            settings = frozenset((k, attributes.key(v)) for k, v in op.attributes.items())
        op.outline = hash((op.operator, settings, *[w and w.shape for w in weights]))
        op.label = hash((op.outline, *[w and w.key for w in weights]))
        if node.subgraphs:
            op.bodies = {role: Flow(g, aliases, self) for role, g in node.subgraphs.items()}
            captured = map(self.lookup, dict.fromkeys(node.reads[len(node.inputs) :]))
            op.captures = [ref for ref in captured if ref and not ref.op.weight]
            op.label = hash((op.label, frozenset((r, f.digest) for r, f in op.bodies.items())))

    @property
    def digest(self) -> int:
        """Equal for graphs that differ only in names and order."""
        return hash((len(self.inputs), len(self.outputs), *sorted(op.label for op in self.ops)))

    def walk(self) -> Iterator[Flow]:
        yield self
        for op in self.ops:
            for body in op.bodies.values():
                yield from body.walk()
