"""The goals that a comparison's inputs should reach inside a model.

Each branch should be taken, and each edited limit (such as a Clip's `max`) should see values on
both sides.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from math import inf, isclose
from typing import NamedTuple

from onnxdoctor.comparison.coverage.edits import Edited, numbers_of
from onnxdoctor.comparison.policy import FLOAT32
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import dtype_in, elements_in
from onnxdoctor.inference.dataflow import earlier_forms
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Value
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Graph, Model, Node

NEAR_CONDITION = 24  # how many values upstream of a condition are searched for constants
NO_LIMIT = 1e18  # a limit of this size or more is taken to mean "no limit"
_LIMIT_SETTINGS = {
    "Clip": ("min", "max"),
    "ThresholdedRelu": ("alpha",),
    "Shrink": ("lambd",),
    "Binarizer": ("threshold",),
}
_SCORES, _SCORE_THRESHOLD = 1, 4  # operands of NonMaxSuppression
_RANGES = {
    **dict.fromkeys(("Sigmoid", "HardSigmoid", "Softmax"), (0.0, 1.0)),
    **dict.fromkeys(("Tanh", "Softsign", "Erf", "Sin", "Cos", "Sign"), (-1.0, 1.0)),
    **dict.fromkeys(("Relu", "Abs", "Exp", "Sqrt", "Softplus", "ReduceL1", "ReduceL2"), (0.0, inf)),
}


class Goal(NamedTuple):
    """A goal is reached once an element of `value` lies strictly between `low` and `high`."""

    node: Node
    graph: Graph  # a graph in which `value` is in scope
    value: str
    low: float
    high: float
    what: str  # the goal in words, for the report if it is never reached
    body: Graph | None = None  # the subgraph that runs when the goal is reached
    numbers: tuple[float, ...] = ()  # nearby constants, which suggest inputs that may reach it


class Limit(NamedTuple):
    """A constant that a node compares data with, such as a Clip's bound or a threshold."""

    node: Node
    data: Value
    number: float
    # Whether the node's result jumps at the limit, as Greater's does. A changed limit then shows
    # only for data between the old and the new number.
    decides: bool


def branch_goals(analysis: Analysis) -> list[Goal]:
    """Returns a goal for each If branch and Loop body that may or may not run."""
    goals: dict[Graph, Goal] = {}
    for visit in analysis.visits("If", "Loop"):
        node, bodies = visit.node, [body.graph for body in visit.bodies if body.runs]
        if node.graph in analysis.idle_bodies or not node.inputs:
            continue
        near = (
            v
            for first in visit.operands[:2]
            if first
            for v in islice(first.ancestry(), NEAR_CONDITION)
        )
        makers = dict.fromkeys(value.maker for value in near if isinstance(value.maker, Node))
        numbers = tuple(dict.fromkeys(numbers_of(makers, analysis)))
        for body in bodies:
            what = f"the {body.role.replace('_', ' ')} of {node.label}"
            if node.op_type == "Loop" and body.inputs:
                goals[body] = Goal(node, body, body.inputs[0], -1, inf, what, body, numbers)
            elif len(bodies) == 2:
                low, high = (0.5, inf) if body.role == "then_branch" else (-inf, 0.5)
                goals[body] = Goal(node, node.graph, node.inputs[0], low, high, what, body, numbers)
    return list(goals.values())


def limit_goals(edited: Edited, a: Analysis, b: Analysis) -> tuple[list[Goal], list[Goal]]:
    """Returns each model's goals for the limits that the other model does not have."""
    sides = [*zip(edited.nodes, (a, b), strict=True)]
    limits = [[*limits_in(analysis, nodes)] for nodes, analysis in sides]
    # A limit that was fused into another node is unchanged, and is among that node's numbers.
    kept = [{*numbers_of(nodes, analysis)} for nodes, analysis in sides]
    moved = [
        [limit for limit in own if not _is_among(limit.number, others)]
        for own, others in zip(limits, reversed(kept), strict=True)
    ]
    ours, theirs = (
        [goal for limit in own for goal in _goals_at(limit, [other.number for other in others])]
        for own, others in zip(moved, reversed(moved), strict=True)
    )
    return ours, theirs


def _is_among(number: float, others: Iterable[float]) -> bool:
    return any(isclose(number, other, rel_tol=FLOAT32.floor) for other in others)


def _goals_at(limit: Limit, others: Collection[float]) -> Iterator[Goal]:
    node, data, number, _ = limit
    is_whole = dtype_in(data) not in dtypes.FLOATS
    spans = {f"below {number:g}": (-inf, number), f"above {number:g}": (number, inf)}
    numbers = [number]
    if is_whole and node.op_type == "Equal":
        spans = {f"of {number:g}": (number - 0.5, number + 0.5)}
    elif limit.decides and others:
        numbers.append(min(others, key=lambda other: abs(other - number)))
        low, high = sorted(numbers)
        spans = {f"from {low:g} to {high:g}": (low - is_whole / 2, high + is_whole / 2)}
        numbers.append((low + high) / 2)
    least, greatest = _range_of(data)
    for words, (low, high) in spans.items():
        if low < greatest and high > least:
            what = f"a value {words} at {node.label}"
            yield Goal(node, node.graph, data.name, low, high, what, None, (*numbers,))


def _range_of(value: Value) -> tuple[float, float]:
    """Returns the bounds of a value that follow from the operator that made it, or from its
    type."""
    for form in earlier_forms(value):
        if isinstance(form.maker, Node) and form.maker.op_type in _RANGES:
            return _RANGES[form.maker.op_type]
        if dtype_in(form) == "bool":
            return 0, 1
    return dtypes.INTEGER_RANGE.get(dtype_in(value), (-inf, inf))


def limits_in(analysis: Analysis, nodes: Collection[Node] | None = None) -> Iterator[Limit]:
    """Yields the limits of `nodes`, or of every node if `nodes` is None."""
    for visit in analysis.visits():
        node = visit.node
        if (nodes is None or node in nodes) and node.graph not in analysis.idle_bodies:
            yield from _limits(visit)


def _limits(visit: Visit) -> Iterator[Limit]:
    node, operands, traits = visit.node, visit.operands, traits_of(visit.node)
    found: list[object] = [node.setting(name) for name in _LIMIT_SETTINGS.get(node.op_type, ())]
    if node.op_type == "NonMaxSuppression":
        operands = [*operands[_SCORES:2], *operands[_SCORE_THRESHOLD:]]
    elif not found and not (traits.compares and traits.elementwise and not traits.fills):
        return
    position = next((at for at, value in enumerate(operands) if value and value.from_data), None)
    if position is None or (data := operands[position]) is None:
        return
    found += (element for v in operands if v and not v.from_data for element in elements_in(v))
    numbers = {n for n in found if isinstance(n, int | float) and abs(n) < NO_LIMIT}
    # In a function, `data` has the caller's name for it, and the goal needs the name in the body.
    name = next(n for n in node.inputs if visit.scope.lookup(n) is data)
    for number in sorted(numbers):
        yield Limit(node, data.renamed(name), number, decides=not traits.moves)


def live_nodes(model: Model, idle: Collection[Graph]) -> set[Node]:
    """Returns the nodes that an output depends on, assuming that the `idle` bodies never run."""
    found: set[Node] = set()
    called: set[Graph] = set()

    def reads_from_outside(graph: Graph) -> set[str]:
        waiting, outer = list(graph.outputs), set()
        while waiting:
            node = graph.producers.get(name := waiting.pop())
            if node is None and name not in graph.given:
                outer.add(name)
            elif node and node not in found:
                found.add(node)
                waiting += node.inputs
                for body in node.subgraphs.values():
                    waiting += () if body in idle else reads_from_outside(body)
                if node.callee and node.callee not in called:
                    called.add(node.callee)
                    reads_from_outside(node.callee)
        return outer

    reads_from_outside(model.main)
    return found
