"""Bounds that see through correlated terms, as in `n - min(n, 512)` or `n - 2*(n//2)`."""

from __future__ import annotations

from functools import lru_cache
from math import inf

from onnxdoctor.symbolic.expr import (
    Apply,
    Atom,
    Bound,
    Dim,
    Expr,
    Symbol,
    TooComplexError,
    from_terms,
)

MAX_DEPTH = 4  # each level doubles the work


def lower(dim: Dim) -> Bound:
    return dim if isinstance(dim, int) else _lower(dim, MAX_DEPTH)


def upper(dim: Dim) -> Bound:
    if isinstance(dim, int):
        return dim
    return dim.high if len(dim.terms) == 1 else -lower(-dim)


@lru_cache(maxsize=1 << 14)
def _lower(dim: Dim, depth: int) -> Bound:
    if isinstance(dim, int):
        return dim
    if depth == 0 or len(dim.terms) == 1:
        return dim.low
    try:
        return max(dim.low, _relax(dim, depth))
    except TooComplexError:
        return dim.low


def _relax(dim: Expr, depth: int) -> Bound:
    """Replace the outermost linear atom by what bounds it, and bound the result."""
    linear = [(m[0], c) for m, c in dim.terms if len(m) == 1 and isinstance(m[0], Apply)]
    if not linear:
        return _shifted(dim)
    atom, coefficient = max(linear, key=lambda term: len(term[0].key))
    rest = from_terms({m: c for m, c in dim.terms if m != (atom,)})
    if atom.operation == "//":
        numerator, divisor = atom.args
        if not isinstance(divisor, int):
            return -inf
        slack = divisor - 1 if coefficient > 0 else 0
        scaled = _lower(rest * divisor + (numerator - slack) * coefficient, depth - 1)
        return scaled if scaled == -inf else -(-scaled // divisor)
    cases = [_lower(rest + arg * coefficient, depth - 1) for arg in atom.args]
    exceeds_every_case = atom.operation == ("max" if coefficient > 0 else "min")
    return max(cases) if exceeds_every_case else min(cases)


def _shifted(dim: Expr) -> Bound:
    """Count each symbol from its least value, which shows that `2*n*n - n` is positive from 1."""
    total: Dim = 0
    if len(dim.terms[0][0]) < 2 or not all(isinstance(a, Symbol) and a.low >= 0 for a in dim.atoms):
        return -inf
    for monomial, coefficient in dim.terms:
        term: Dim = coefficient
        for atom in monomial:
            term *= Atom(atom.key + "'", 0, atom.high - atom.low).dim + int(atom.low)
        total += term
    return total if isinstance(total, int) else total.low
