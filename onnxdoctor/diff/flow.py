"""A graph as `diff` aligns it: operations and which reads which, whatever their names.

Initializers and Constant nodes are both weights here. Weights are not aligned as nodes are: they
are part of what makes the nodes that read them look alike.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.diff import attributes
from onnxdoctor.diff.weights import Weight
from onnxdoctor.model.graph import FunctionKey, Graph, Node
from onnxdoctor.model.schemas import ML

CAPTURED = -1  # stands for the input index of a value that a node's subgraph captures

Aliases: TypeAlias = Mapping[FunctionKey, FunctionKey]


class Ref(NamedTuple):
    """A value of the graph: an operation, and the index of one of its outputs."""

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
    """One use of a value by an operation."""

    reader: Op
    slot: int  # the index among the reader's inputs
    result: int  # the index among the producer's outputs


# Faster constructors: a node needs several of these tuples, and a NamedTuple's own constructor is
# written in Python.
_ref, _edge = partial(tuple.__new__, Ref), partial(tuple.__new__, Edge)


class Kind:
    """An operator with its attributes. Layers repeat, so nodes that are alike share one Kind."""

    def __init__(self, operator: object, stated: Mapping[str, Any], operands: int) -> None:
        self.operator, self.attributes = operator, stated
        keys = frozenset((name, attributes.key(value)) for name, value in self.attributes.items())
        self.digest = hash((operator, keys, operands))


_NO_KIND = Kind(None, {}, 0)
_NO_BODIES: Mapping[str, Flow] = {}


class Op:
    """An operation: a node, or an input, output or initializer of a graph."""

    __slots__ = (
        "_name",
        "bodies",
        "captures",
        "flow",
        "kind",
        "label",
        "node",
        "operands",
        "outline",
        "partner",
        "readers_left",
        "sources_left",
        "weight",
    )

    def __init__(
        self, flow: Flow, name: str, node: Node | None = None, weight: Weight | None = None
    ) -> None:
        self.flow, self._name, self.node, self.weight = flow, name, node, weight
        self.operands: Sequence[Ref | None] = ()
        self.captures: Sequence[Ref] = ()
        self.bodies = _NO_BODIES
        self.kind = _NO_KIND
        # Hashes by which nodes are matched. `outline` covers the operator, its attributes and the
        # shapes of its weights; `label` adds a sample of the weights' data, and any subgraphs.
        self.outline = self.label = 0
        self.partner: Op | None = None  # the matching operation in the other model
        self.sources_left = self.readers_left = 0  # counts of edges to unpaired neighbours

    @property
    def name(self) -> str:
        return self.node.name if self.node else self._name

    @property
    def operator(self) -> object:
        return self.kind.operator

    @property
    def attributes(self) -> Mapping[str, Any]:
        return self.kind.attributes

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

    def sources(self) -> list[tuple[int, Ref]]:
        """Lists the values that the operation reads, each with its input index, but no weights."""
        found = [(slot, ref) for slot, ref in enumerate(self.operands) if ref and not ref.op.weight]
        return found + [(CAPTURED, ref) for ref in self.captures] if self.captures else found

    def results(self) -> list[Ref]:
        names = self.node.outputs if self.node else [self.name]
        return [Ref(self, slot) for slot, name in enumerate(names) if name]


class Flow:
    """The operations of one graph, each linked to the values that it reads and to its readers.

    `fed` names the inputs that count as inputs even if they have a default. `aliases` gives the
    other model's name for each function that was renamed.
    """

    def __init__(
        self, graph: Graph, aliases: Aliases, outer: Flow | None = None, fed: Collection[str] = ()
    ) -> None:
        self.graph, self.outer = graph, outer
        self.values: dict[str, Ref] = {}
        self.undefined: dict[str, Op] = outer.undefined if outer else {}
        self.readers: dict[Op, list[Edge]] = {}
        self.weighted: list[Op] = []  # the operations that read a weight or omit an input
        self.kinds: dict[tuple[object, ...], Kind] = {}

        stored = {name for name, _ in graph.initializers if name not in fed}
        self.inputs = [Op(self, name) for name in graph.inputs if name not in stored]
        self.constants = [
            Op(self, name, weight=Weight(tensor, graph.model))
            for name, tensor in graph.initializers
        ]
        self.ops: list[Op] = []
        for node in graph.order:
            op = Op(self, "", node, None if node.inputs else Weight.of_constant(node))
            (self.constants if op.weight else self.ops).append(op)
        self.outputs = [Op(self, name) for name in graph.outputs]
        values = self.values
        for op in (*self.inputs, *self.constants, *self.ops):
            for slot, name in enumerate(op.node.outputs if op.node else [op.name]):
                values.setdefault(name, _ref((op, slot)))
        values.pop("", None)

        for op in self.ops:
            self._wire(op, aliases)
        for op in self.outputs:
            op.operands = (self.lookup(op.name),)
            self._note_reads(op)

    def lookup(self, name: str) -> Ref | None:
        if ref := self.values.get(name):
            return ref
        if self.outer:
            return self.outer.lookup(name)
        return Ref(self.undefined.setdefault(name, Op(self, name)), 0) if name else None

    def _wire(self, op: Op, aliases: Aliases) -> None:
        node = op.node
        assert node is not None
        operands = tuple(map(self.values.get, node.inputs))
        if not all(operands):
            operands = tuple(map(self.lookup, node.inputs))
            while operands and operands[-1] is None:
                operands = operands[:-1]
        op.operands = operands
        if node.subgraphs:
            op.bodies = {role: Flow(g, aliases, self) for role, g in node.subgraphs.items()}
            captured = map(self.lookup, dict.fromkeys(node.reads[len(node.inputs) :]))
            op.captures = [ref for ref in captured if ref and not ref.op.weight]
        if self._note_reads(op) == len(operands):
            op.kind = self._kind(node, len(operands), None, aliases)
            op.outline = op.label = op.kind.digest
        else:
            weights = [ref and ref.op.weight for ref in operands]
            kernel = weights[1].shape if len(weights) > 1 and weights[1] else None
            op.kind = self._kind(node, len(operands), kernel, aliases)
            op.outline = hash((op.kind.digest, *[w and w.shape for w in weights]))
            op.label = hash((op.outline, *[w and w.digest for w in weights]))
        if op.bodies:
            op.label = hash((op.label, frozenset((r, f.digest) for r, f in op.bodies.items())))

    def _note_reads(self, op: Op) -> int:
        """Records `op` as a reader of its inputs. Gives their number, not counting weights."""
        readers, count = self.readers, 0
        for slot, ref in enumerate(op.operands):
            if ref and not ref.op.weight:
                count += 1
                edge = _edge((op, slot, ref.slot))
                if ref.op in readers:
                    readers[ref.op].append(edge)
                else:
                    readers[ref.op] = [edge]
        for ref in op.captures:
            readers.setdefault(ref.op, []).append(Edge(op, CAPTURED, ref.slot))
        if count < len(op.operands):
            self.weighted.append(op)
        return count

    def _kind(
        self, node: Node, operands: int, kernel: tuple[int, ...] | None, aliases: Aliases
    ) -> Kind:
        operator = node.key if node.domain or self.graph.model.functions else ("", node.op_type, "")
        key: tuple[object, ...] = (operator, operands)
        if node.subgraphs or node.domain == ML:  # their attributes are too large for a key
            key = (node,)
        elif node.attributes:
            key += (kernel, *[stated.SerializeToString() for stated in node.attributes])
        if (kind := self.kinds.get(key)) is None:
            stated = attributes.stated(node, kernel)
            kind = self.kinds[key] = Kind(aliases.get(operator, operator), stated, operands)
        return kind

    @property
    def digest(self) -> int:
        """A hash that is equal for graphs that differ only in names and in the order of nodes."""
        return hash((len(self.inputs), len(self.outputs), *sorted(op.label for op in self.ops)))

    def walk(self) -> Iterator[Flow]:
        yield self
        for op in self.ops:
            for body in op.bodies.values():
                yield from body.walk()
