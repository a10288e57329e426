"""Conditions on sizes: a few alternatives, each an equation or an inequality."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from onnxdoctor.symbolic.algebra import evaluate, is_equal, is_nonnegative
from onnxdoctor.symbolic.expr import Apply, Dim, Expr, Symbol, from_terms, symbols_of, terms_of


class Relation(NamedTuple):
    """`gap == 0` where `exact`, else `gap >= 0`."""

    gap: Dim
    exact: bool

    @property
    def verdict(self) -> bool | None:
        return is_equal(self.gap, 0) if self.exact else is_nonnegative(self.gap)


class Condition(NamedTuple):
    """Holds if any of its options does; so with no options it never holds."""

    options: tuple[Relation, ...]

    @property
    def symbols(self) -> set[Symbol]:
        return symbols_of(option.gap for option in self.options)

    def map(self, change: Callable[[Dim], Dim]) -> Condition:
        changed = tuple([Relation(change(gap), exact) for gap, exact in self.options])
        return self if changed == self.options else _any_of(changed)

    def holds(self, sizes: Mapping[str, int]) -> bool:
        for gap, exact in self.options:
            try:
                value = evaluate(gap, sizes)
            except ZeroDivisionError:
                continue
            if value == 0 or (value > 0 and not exact):
                return True
        return False


ALWAYS = Condition((Relation(0, exact=True),))
NEVER = Condition(())


@lru_cache(maxsize=1 << 12)
def equal(a: Dim, b: Dim) -> Condition:
    return ALWAYS if a == b else _any_of([Relation(a - b, exact=True)])


@lru_cache(maxsize=1 << 12)
def at_least(a: Dim, b: Dim) -> Condition:
    return _any_of([Relation(a - b, exact=False)])


@lru_cache(maxsize=1 << 12)
def either(*conditions: Condition) -> Condition:
    return _any_of(option for condition in conditions for option in condition.options)


def _any_of(options: Iterable[Relation]) -> Condition:
    undecided: dict[Relation, None] = {}
    for option in options:
        verdict = option.verdict
        if verdict:
            return ALWAYS
        if verdict is None:
            undecided[_normalise(option)] = None
    return Condition(tuple(undecided))


def _normalise(relation: Relation) -> Relation:
    terms = terms_of(relation.gap)
    common = gcd(*(c for monomial, c in terms.items() if monomial))
    if relation.exact and next(iter(terms.values())) < 0:
        common = -common
    if common == 1:
        return relation
    return Relation(from_terms({m: c // common for m, c in terms.items()}), relation.exact)


def unfold(condition: Condition) -> Condition:
    """The same condition in plainer terms: `min(n, 512) == n` is `n <= 512`."""
    return _any_of(plain for option in condition.options for plain in _unfold(option))


def _unfold(relation: Relation) -> Iterator[Relation]:
    gap = relation.gap
    for monomial, sign in gap.terms if relation.exact and isinstance(gap, Expr) else ():
        atom = monomial[0] if len(monomial) == 1 and abs(sign) == 1 else None
        if not isinstance(atom, Apply) or atom.operation == "//" or len(atom.args) != 2:
            continue
        winner = atom.dim - gap * sign
        if winner not in atom.args:
            continue
        loser = atom.args[1 - atom.args.index(winner)]
        if atom.operation == "broadcast":
            yield from _unfold(Relation(loser - winner, exact=True))
            yield Relation(loser - 1, exact=True)
        else:
            margin = loser - winner if atom.operation == "min" else winner - loser
            yield Relation(margin, exact=False)
        return
    yield relation
