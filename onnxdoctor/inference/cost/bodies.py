"""What work and memory share: sizes as a report says them, and how often a body runs."""

from __future__ import annotations

from functools import cached_property
from math import factorial

from onnxdoctor.core.rule import ERROR
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import plain_symbol
from onnxdoctor.inference.facts import Fact, Tensor, dims_in, every_dim, map_dims, product
from onnxdoctor.inference.values import Scope, Value
from onnxdoctor.model.graph import Node
from onnxdoctor.symbolic import Dim, Expr, SizeKind, Symbol, floordiv, substitute, symbols_of
from onnxdoctor.symbolic.expr import Apply

UNKNOWN_SHAPE = "a shape is not known"
CHANGING = "sizes change from one iteration to the next"
TOO_LARGE = "the formula grew too large"


class Measures:
    """The facts of values, as `infer` lists them."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._facts: dict[Fact, Fact] = {}

    def of(self, value: Value) -> Fact:
        if value.fact not in self._facts:
            self._facts[value.fact] = map_dims(value.fact, self.simplest)
        return self._facts[value.fact]

    def simplest(self, dim: Dim) -> Dim:
        """With one symbol for each size, whatever was known of its bounds, so that terms add up."""
        (dim,) = dims_in(self.analysis.fact(Value("", Tensor(None, (dim,)), "")))
        return substitute(dim, {size: self.analysis.widest(size) for size in symbols_of([dim])})

    @cached_property
    def faulty(self) -> set[object]:
        return {f.at for f in self.analysis.findings if f.is_failure or f.rule.severity is ERROR}


def is_known(dim: Dim) -> bool:
    return all(size.kind is not SizeKind.LOST for size in symbols_of([dim]))


def bodies_of(visit: Visit) -> list[Scope]:
    return [body for body in visit.bodies if body.runs]


def is_branch(node: Node) -> bool:
    return node.op_type == "If" and not node.domain and not node.callee


def summed(visit: Visit, each: Dim, trips: Dim) -> Dim | None:
    """Over all iterations, for what one costs. That may be a polynomial in its number."""
    changing, counter = _changing(visit, each), _counter(visit, each)
    if not changing:
        return each * trips
    if counter is None or changing != {counter}:
        return None
    # Newton's series: the k-th difference at 0 counts once for each choice of k + 1 iterations.
    total: Dim = 0
    for order in range(_degree(each, counter) + 1):
        choices = floordiv(product(trips - k for k in range(order + 1)), factorial(order + 1))
        total += substitute(each, {counter: 0}) * choices
        each = substitute(each, {counter: counter.dim + 1}) - each
    return total


def largest(visit: Visit, each: Dim, trips: Dim) -> Dim | None:
    """In any iteration."""
    changing, counter = _changing(visit, each), _counter(visit, each)
    if not changing:
        return each
    grows = isinstance(each, Expr) and all(factor > 0 for terms, factor in each.terms if terms)
    if counter is None or changing != {counter} or not grows:
        return None
    return substitute(each, {counter: trips - 1})


def _changing(visit: Visit, dim: Dim) -> set[Symbol]:
    """The sizes that the loop does not get from outside."""
    given = filter(None, map(visit.scope.lookup, visit.node.reads))
    outer = {size.serial for value in given for size in symbols_of(every_dim(value.fact))}
    return {s for s in symbols_of([dim]) if s.kind >= SizeKind.DATA and s.serial not in outer}


def _counter(visit: Visit, dim: Dim) -> Symbol | None:
    """The iteration number, if `dim` is a polynomial in it."""
    body = visit.bodies[0]
    first = body.lookup(body.graph.inputs[0]) if visit.node.op_type == "Loop" else None
    scalar = first.fact.scalar if first and isinstance(first.fact, Tensor) else None
    own = plain_symbol(scalar or 0)
    if own is None or not isinstance(dim, Expr):
        return None
    inside = symbols_of(atom.dim for atom in dim.atoms if isinstance(atom, Apply))
    return next((s for s in symbols_of([dim]) - inside if s.serial == own.serial), None)


def _degree(dim: Dim, size: Symbol) -> int:
    return max(monomial.count(size) for monomial, _ in dim.terms) if isinstance(dim, Expr) else 0
