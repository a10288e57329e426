"""From what a body costs in one iteration, to what it costs in all of them."""

from __future__ import annotations

from math import factorial

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import plain_symbol
from onnxdoctor.inference.facts import Tensor, every_dim, product
from onnxdoctor.inference.values import Scope
from onnxdoctor.symbolic import Dim, Expr, SizeKind, Symbol, floordiv, substitute, symbols_of
from onnxdoctor.symbolic.expr import Apply


def that_run(visit: Visit) -> list[Scope]:
    return [body for body in visit.bodies if body.runs]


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
