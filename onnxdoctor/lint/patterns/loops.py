"""Loops whose whole work one operator does: recurrent cells, running totals, and row-wise maps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import scalar_in
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.graph import Graph, Node

_LINEAR = ("Identity", "Add", "Sub", "Neg", "Split", "Slice", "Concat")
_BY_A_WEIGHT = ("MatMul", "Gemm", "Mul")


class Carried(NamedTuple):
    """The names of a value that goes round a loop."""

    start: str  # outside, before the first step
    old: str  # in the body
    new: str
    end: str  # outside, after the last step


@dataclass
class Steps:
    """A Loop or a Scan that goes once along one axis of a tensor, and never stops early."""

    analysis: Analysis
    node: Node
    body: Graph
    tensor: str
    axis: int
    row: str  # the body's name for the part of `tensor` that one step takes
    carried: list[Carried]
    collected: list[tuple[str, str]]  # a value of each step, with the output that stacks them

    @cached_property
    def varying(self) -> set[str]:
        """The values that may differ from step to step."""
        found = {*self.body.inputs}
        for node in self.body.order:
            found.update(() if found.isdisjoint(node.reads) else node.outputs)
        return found

    def source(self, name: str) -> str:
        return _source(self.body, name)

    def operands(self, name: str, op_type: str) -> list[str]:
        """Empty unless such a node makes the value."""
        maker = self.body.producers.get(self.source(name))
        is_one = maker and (maker.domain, maker.op_type) == ("", op_type)
        return [*map(self.source, maker.inputs)] if maker and is_one else []

    def either_way(self, name: str, op_type: str) -> list[tuple[str, str]]:
        """The two operands of an Add or a Mul, in both orders."""
        pair = self.operands(name, op_type)
        return [(pair[0], pair[1]), (pair[1], pair[0])] if len(pair) == 2 else []

    def is_affine(self, name: str, *leaves: str) -> bool:
        """Whether it is the leaves times some weights, plus a bias."""
        nodes = self.body.upstream(self.body.makers({name} - {*leaves}), leaves)
        made = {name for node in nodes for name in node.outputs}
        read = {name, *(name for node in nodes for name in node.inputs)}
        return (read - made) & self.varying <= {*leaves} and all(map(self._is_linear, nodes))

    def _is_linear(self, node: Node) -> bool:
        count = sum(name in self.varying for name in node.inputs)
        return not count or node.op_type in _LINEAR or (node.op_type in _BY_A_WEIGHT and count == 1)


class Cell(NamedTuple):
    op_type: str  # LSTM, GRU or RNN
    hidden: Carried
    gates: tuple[str, ...]  # what goes into each activation, in the operator's order
    memory: Carried | None = None  # an LSTM's
    reset_hidden: str | None = None  # of a GRU that resets its state before the weights
    reset_part: str | None = None  # of a GRU that resets it after them
    is_flipped: bool = False  # a GRU whose update gate weighs the new state, not the old
    activation: str = "Tanh"


class Total(NamedTuple):
    sum: Carried


class RowWise(NamedTuple):
    nodes: list[Node]


Form = Cell | Total | RowWise


def replaceable_loops(analysis: Analysis) -> Iterator[tuple[Steps, Form]]:
    for graph in analysis.model.main.walk():
        for node in graph.owners:
            if (steps := _steps(analysis, node)) and (form := next(_forms(steps), None)):
                yield steps, form


def resembles_a_cell(loop: Node) -> bool:
    """Whether a state goes through a product and a Tanh back to itself, in whatever loop."""
    body = loop.subgraphs.get("body")
    if body is None or any(node.op_type == "Softmax" for node in body.nodes):  # a decoder's step
        return False
    olds, news = (
        (body.inputs[2:], body.outputs[1:])
        if loop.op_type == "Loop"
        else (body.inputs, body.outputs)
    )

    def before(nodes: Iterable[Node], *op_types: str) -> list[Node]:
        return [node for node in body.upstream(nodes) if node.op_type in op_types]

    return any(
        old in node.inputs
        for old, new in zip(olds, news, strict=False)
        for node in body.upstream(before(before(body.makers([new]), "Tanh"), "MatMul", "Gemm"))
    )


def _source(body: Graph, name: str) -> str:
    while (maker := body.producers.get(name)) and maker.op_type == "Identity":
        name = maker.inputs[0]
    return name


def _steps(analysis: Analysis, node: Node) -> Steps | None:
    body = node.subgraphs.get("body")
    if node.domain or body is None:
        return None
    if node.op_type == "Scan":
        turned = ("scan_input_directions", "scan_output_directions", "scan_output_axes")
        if node.setting("num_scan_inputs") != 1 or any(any(node.setting(a, ())) for a in turned):
            return None
        starts, olds, news = node.inputs[:-1], body.inputs[:-1], body.outputs
        tensor, axis, row = (
            node.inputs[-1],
            node.setting("scan_input_axes", [0])[0],
            body.inputs[-1],
        )
    elif node.op_type == "Loop" and _runs_to_its_count(analysis, node, body):
        readers = [reader for reader, _ in body.readers.get(body.inputs[0], ())]
        if (
            len(readers) != 1
            or readers[0].op_type != "Gather"
            or body.defines(readers[0].inputs[0])
        ):
            return None
        starts, olds, news = node.inputs[2:], body.inputs[2:], body.outputs[1:]
        tensor, axis, row = (
            readers[0].inputs[0],
            readers[0].setting("axis", 0),
            readers[0].outputs[0],
        )
    else:
        return None
    ends = [*zip((_source(body, name) for name in news), node.outputs, strict=False)]
    carried = [Carried(a, b, *end) for a, b, end in zip(starts, olds, ends, strict=False)]
    return Steps(analysis, node, body, tensor, axis, row, carried, ends[len(carried) :])


def _runs_to_its_count(analysis: Analysis, loop: Node, body: Graph) -> bool:
    count, goes, *_ = (*loop.inputs, "", "")
    if not count or not goes:
        return bool(count)
    goes_on = _source(body, body.outputs[0])
    stays = goes_on == body.inputs[1] or scalar_in(analysis.value(body, goes_on)) == 1
    return stays and scalar_in(analysis.value(loop.graph, goes)) == 1


def _forms(steps: Steps) -> Iterator[Form]:
    match steps.carried:
        case []:
            yield from _row_wise(steps)
        case [state]:
            if (state.old, steps.row) in steps.either_way(state.new, "Add"):
                yield Total(state)
            yield from _gru(steps, state)
            yield from _rnn(steps, state)
        case [one, other]:
            yield from _lstm(steps, one, other)
            yield from _lstm(steps, other, one)


def _row_wise(steps: Steps) -> Iterator[RowWise]:
    body, results = steps.body, [name for name, _ in steps.collected]
    nodes = body.in_order(body.upstream(body.makers({*results} - {steps.row}), [steps.row]))

    def takes_rows(node: Node) -> bool:
        if node.op_type == "MatMul":
            return node.inputs[1] not in steps.varying
        return traits_of(node).elementwise or steps.varying.isdisjoint(node.reads)

    if results and steps.varying >= {*results} and all(map(takes_rows, nodes)):
        yield RowWise(nodes)


def _gate(steps: Steps, name: str, activation: str, leaves: list[str]) -> list[str]:
    """What goes into the activation that makes this value, if that is affine in the leaves."""
    return [inner for inner in steps.operands(name, activation) if steps.is_affine(inner, *leaves)]


def _rnn(steps: Steps, hidden: Carried) -> Iterator[Cell]:
    if any(node.op_type in ("MatMul", "Gemm") for node in steps.body.nodes):
        for activation in ("Tanh", "Relu"):
            for gate in _gate(steps, hidden.new, activation, [steps.row, hidden.old]):
                yield Cell("RNN", hidden, (gate,), activation=activation)


def _lstm(steps: Steps, hidden: Carried, memory: Carried) -> Iterator[Cell]:
    """c = f * c + i * g, and h = o * tanh(c)."""

    def gate(name: str, activation: str = "Sigmoid") -> list[str]:
        return _gate(steps, name, activation, [steps.row, hidden.old])

    outputs = [
        o
        for a, b in steps.either_way(hidden.new, "Mul")
        if steps.operands(b, "Tanh") == [memory.new]
        for o in gate(a)
    ]
    for kept, fresh in steps.either_way(memory.new, "Add"):
        forgets = [f for a, b in steps.either_way(kept, "Mul") if b == memory.old for f in gate(a)]
        for a, b in steps.either_way(fresh, "Mul"):
            if len(gates := (*gate(a), *outputs, *forgets, *gate(b, "Tanh"))) == 4:
                yield Cell("LSTM", hidden, gates, memory)


def _blends(steps: Steps, name: str) -> Iterator[tuple[str, str, str]]:
    """Each (z, a, b) for which the value is z * a + (1 - z) * b."""
    for first, second in steps.either_way(name, "Add"):
        for z, a in steps.either_way(first, "Mul"):
            if (difference := steps.operands(a, "Sub")) and difference[1] == second:
                yield z, difference[0], second  # as z * (a - b) + b
            for rest, b in steps.either_way(second, "Mul"):
                one, *taken = steps.operands(rest, "Sub") or [""]
                if taken == [z] and scalar_in(steps.analysis.value(steps.body, one)) == 1:
                    yield z, a, b


def _gru(steps: Steps, hidden: Carried) -> Iterator[Cell]:
    leaves = [steps.row, hidden.old]
    for z, a, b in _blends(steps, hidden.new):
        is_flipped = b == hidden.old
        updates = _gate(steps, z, "Sigmoid", leaves) if hidden.old in (a, b) else []
        for inner in steps.operands(a if is_flipped else b, "Tanh") if updates else ():
            for product in (node.outputs[0] for node in steps.body.nodes if node.op_type == "Mul"):
                for r, other in steps.either_way(product, "Mul"):
                    if not (resets := _gate(steps, r, "Sigmoid", leaves)):
                        continue
                    cell = Cell("GRU", hidden, (*updates, *resets), is_flipped=is_flipped)
                    if other == hidden.old and steps.is_affine(inner, steps.row, product):
                        yield cell._replace(gates=(*cell.gates, inner), reset_hidden=product)
                    for rest in (x for x, y in steps.either_way(inner, "Add") if y == product):
                        if steps.is_affine(rest, steps.row) and steps.is_affine(other, hidden.old):
                            yield cell._replace(gates=(*cell.gates, rest), reset_part=other)
