"""Multiply-accumulates: of one node, and of all that a run goes through."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.cost import bodies
from onnxdoctor.inference.cost.measures import (
    CHANGING,
    TOO_LARGE,
    UNKNOWN_SHAPE,
    Measures,
    is_known,
)
from onnxdoctor.inference.cost.modules import Module, module_of, within
from onnxdoctor.inference.facts import Tensor, UndecidedError
from onnxdoctor.inference.registry import operator_of
from onnxdoctor.inference.sized import Sized, no_products
from onnxdoctor.inference.values import Scope
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.graph import Node
from onnxdoctor.symbolic import Dim, Expr, TooComplexError, is_nonnegative, maximum

# What a formula may raise on a node that is malformed, or whose types are not known.
NOT_COUNTABLE = (
    UndecidedError,
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)


class Owner(NamedTuple):
    """What a cost is put down to."""

    module: Module
    op_type: str


Work: TypeAlias = dict[Owner, Dim]


def macs_of(analysis: Analysis, visit: Visit) -> Dim | None:
    """Of one pass through a node, without its subgraphs or its function. None if not known."""
    found = 0 if visit.bodies else _own(Measures(analysis), visit)
    return None if isinstance(found, str) else found


def sized(measures: Measures, visit: Visit) -> Sized:
    operands, results = (
        [measures.of(v) if v else None for v in vs] for vs in (visit.operands, visit.results)
    )
    return Sized(operands, results, {a.name: value_of(a) for a in visit.attributes})


def _own(measures: Measures, visit: Visit) -> Dim | str:
    """The count, or why there is none."""
    node = visit.node
    if node.callee:
        return "the call could not be followed"
    operator = operator_of(node)
    if operator is None or not (operator.macs or operator.is_builtin):
        return f"there is no formula for {node.op_type}"
    if operator.macs is None or operator.macs is no_products:
        return 0
    if node in measures.faulty:
        return "the node has a fault"
    try:
        found = operator.macs(sized(measures, visit))
    except NOT_COUNTABLE:
        return UNKNOWN_SHAPE
    is_size = isinstance(found, int | Expr) and is_nonnegative(found) is not False
    return found if is_size and is_known(found) else UNKNOWN_SHAPE


class MacCounter:
    """Goes through calls, branches and loops. Calls on equal facts are counted once."""

    def __init__(self, measures: Measures) -> None:
        self._measures = measures
        self._known: dict[Scope, Work] = {}
        self.missed: dict[Node, str] = {}  # with the reason
        self.branches: dict[Node, None] = {}  # of which the costlier side was taken
        self.other_work: dict[str, None] = {}  # heavy operators that multiply no matrices

    def work(self, scope: Scope) -> Work:
        if scope not in self._known:
            found: Work = {}
            for node in scope.graph.nodes:
                try:
                    _add(found, self._of_node(Visit(node, scope)).items())
                except TooComplexError:
                    self.missed[node] = TOO_LARGE
            self._known[scope] = found
        return self._known[scope]

    def _of_node(self, visit: Visit) -> Work:
        node = visit.node
        if node.callee and visit.bodies:
            outer, found = module_of(node) or (node.op_type,), Work()
            inner = self.work(visit.bodies[0]).items()
            _add(found, ((Owner(within(outer, at.module), at.op_type), n) for at, n in inner))
            return found
        if node.subgraphs and operator_of(node):
            parts = [self.work(body) for body in bodies.that_run(visit)]
            if not any(parts):
                return {}
            is_branch = node.op_type == "If" and not node.domain
            return self._of_branches(visit, parts) if is_branch else self._of_loop(visit, parts[0])
        operator, count = operator_of(node), _own(self._measures, visit)
        if operator and operator.macs is no_products:
            self.other_work[node.op_type] = None
        if isinstance(count, str):
            self.missed[node] = count
            return {}
        return {} if count == 0 else {Owner(module_of(node), node.op_type): count}

    def _of_branches(self, visit: Visit, parts: list[Work]) -> Work:
        if len(parts) == 1:
            return parts[0]
        first, second = (sum(part.values()) for part in parts[:2])
        condition = next(filter(None, visit.operands), None)
        fact = condition and self._measures.of(condition)
        flag = fact.scalar if isinstance(fact, Tensor) else None
        if first == second:
            return parts[0]
        if flag is not None and is_known(flag):  # the sizes say which one runs
            found = {at: count * flag for at, count in parts[0].items()}
            _add(found, ((at, count * (1 - flag)) for at, count in parts[1].items()))
            return found
        self.branches[visit.node] = None
        most = maximum(first, second)
        if most in (first, second):
            return parts[0] if most == first else parts[1]
        return {Owner(module_of(visit.node), "If"): most}

    def _of_loop(self, visit: Visit, each: Work) -> Work:
        node, trips = visit.node, visit.trips
        is_batched = node.op_type == "Scan" and node.graph.opsets[""] < 9
        if trips is None or is_batched or not is_known(trips):
            self.missed[node] = "the number of iterations is not known"
            return {}
        trips = self._measures.simplest(trips)
        totals = {at: bodies.summed(visit, count, trips) for at, count in each.items()}
        if None in totals.values():
            self.missed[node] = CHANGING
        return {at: total for at, total in totals.items() if total is not None}


def _add(work: Work, more: Iterable[tuple[Owner, Dim]]) -> None:
    for owner, count in more:
        work[owner] = work.get(owner, 0) + count
