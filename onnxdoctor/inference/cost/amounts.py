"""Sums of sizes: which can be the largest, and how they are written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache, reduce
from operator import and_

from onnxdoctor.symbolic import Dim, Expr, Symbol, lower, render, substitute, symbol, symbols_of
from onnxdoctor.symbolic.expr import from_terms, terms_of


def written(*dims: Dim) -> int | str:
    """The largest of them, with the factors that all terms share in front."""
    if len(dims) == 1 and isinstance(dims[0], int):
        return dims[0]
    monomials = (Counter(monomial) for dim in dims for monomial in terms_of(dim))
    shared = Counter({a: n for a, n in reduce(and_, monomials).items() if a.low >= 0})
    rests = [
        from_terms({tuple((Counter(m) - shared).elements()): c for m, c in terms_of(dim).items()})
        for dim in dims
    ]
    if len(dims) == 1 and (isinstance(rests[0], int) or not shared):
        return render(dims[0])
    listed = ", ".join(map(render, rests))
    text = f"max({listed})" if len(dims) > 1 else f"({listed})"
    return f"{render(from_terms({tuple(shared.elements()): 1}))}*{text}" if shared else text


def possibly_largest(dims: Iterable[Dim], may_be_empty: frozenset[str], limit: int) -> list[Dim]:
    """Without those that one before them is proven to reach, and no more than `limit`.

    Sizes are taken to be 1 or more, but for those named.
    """
    kept: dict[Dim, Dim] = {}
    for dim in dims:
        plain = _plain(dim, may_be_empty)
        if not any(lower(other - plain) >= 0 for other in kept.values()):
            kept = {d: other for d, other in kept.items() if lower(plain - other) < 0}
            kept[dim] = plain
            if len(kept) >= limit:
                break
    return list(kept)


def _plain(dim: Dim, may_be_empty: frozenset[str]) -> Dim:
    """With a symbol for each quotient and the like, since bounds see best through symbols."""
    if not isinstance(dim, Expr):
        return dim
    factors = {atom for monomial, _ in dim.terms for atom in monomial}
    return substitute(dim, {atom: _stand_in(atom.dim, may_be_empty) for atom in factors})


@lru_cache(maxsize=1 << 10)
def _stand_in(factor: Expr, may_be_empty: frozenset[str]) -> Dim:
    def is_never_empty(size: Symbol) -> bool:
        return size.low < 1 <= size.high and size.name not in may_be_empty

    filled = {
        size: size.within(1, size.high) for size in filter(is_never_empty, symbols_of([factor]))
    }
    return symbol(factor.key, low=max(0, lower(substitute(factor, dict(filled.items())))))
