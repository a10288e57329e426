"""Integer polynomials in canonical form, so that equal spelling means equal value."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from math import inf
from operator import itemgetter
from typing import Literal, TypeAlias

Dim: TypeAlias = "int | Expr"
Bound: TypeAlias = float  # an int, or an infinity
Monomial: TypeAlias = "tuple[Atom, ...]"
Terms: TypeAlias = "dict[Monomial, int]"
Operation: TypeAlias = Literal["//", "min", "max", "broadcast"]

MAX_TERMS = 512
MAX_BOUND = 1 << 256  # past this a bound says nothing, and could not be mixed with floats
_COEFFICIENT = itemgetter(1)


class TooComplexError(ArithmeticError):
    """An expression outgrew what is worth tracking."""


class SizeKind(IntEnum):
    """What a symbol stands for. Of two equal symbols, the higher kind gives way."""

    NAMED = 0  # a size that the caller chooses
    ANONYMOUS = 1  # the same, without a name
    DATA = 2  # a size that depends on the values in a tensor
    LOST = 3  # a size that could not be worked out


class Atom:
    """A factor that the polynomial cannot look into."""

    __slots__ = ("_dim", "_hash", "high", "key", "low")

    def __init__(self, key: str, low: Bound, high: Bound) -> None:
        self.key, self.low, self.high = key, low, high
        self._hash = hash(key)
        self._dim: Expr | None = None

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.key == other.key

    def __lt__(self, other: Atom) -> bool:
        return self.key < other.key

    @property
    def dim(self) -> Expr:
        if self._dim is None:
            self._dim = Expr((((self,), 1),))
        return self._dim


class Symbol(Atom):
    """A variable. Its bounds are part of it: to narrow one, substitute another."""

    __slots__ = ("is_element", "kind", "name", "serial")

    def __init__(
        self,
        name: str,
        kind: SizeKind,
        serial: int,
        low: Bound,
        high: Bound,
        is_element: bool = False,
    ) -> None:
        super().__init__(f"{kind:d}{serial:06d}{name!r}{low}:{high}", low, high)
        self.name, self.kind, self.serial = name, kind, serial
        self.is_element = is_element  # of a tensor, as against the size of an axis

    def within(self, low: Bound, high: Bound) -> Dim:
        narrower = Symbol(self.name, self.kind, self.serial, low, high, self.is_element)
        return int(low) if low == high else narrower.dim


class Apply(Atom):
    __slots__ = ("args", "operation")

    def __init__(self, operation: Operation, args: tuple[Dim, ...], low: Bound, high: Bound):
        super().__init__(f"~{operation}({','.join(map(key_of, args))})", low, high)
        self.operation, self.args = operation, args


class Expr:
    """A polynomial that is not a constant. `==` compares spelling; see `is_equal` for value."""

    __slots__ = ("_hash", "atoms", "high", "key", "low", "size", "terms")

    def __init__(self, terms: tuple[tuple[Monomial, int], ...]) -> None:
        self.terms = terms
        self.low: Bound = 0
        self.high: Bound = 0
        self.size: int = 0
        atoms: set[Atom] = set()
        keys = []
        for monomial, coefficient in terms:
            span: tuple[Bound, Bound] = (coefficient, coefficient)
            key = ""
            for atom in monomial:
                span = _product_span(span, atom)
                key += atom.key + "*"
                atoms.add(atom)
                self.size += 1
                if isinstance(atom, Apply):
                    for arg in atom.args:
                        if isinstance(arg, Expr):
                            atoms |= arg.atoms
                            self.size += arg.size
            self.low += span[0]
            self.high += span[1]
            keys.append(key + str(coefficient))
        self.atoms: frozenset[Atom] = frozenset(atoms)  # at every depth
        self.key: str = "+".join(keys)
        self._hash = hash(self.key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.key == other.key

    def __add__(self, other: Dim) -> Dim:
        return _add(self, other) if other else self

    def __mul__(self, other: Dim) -> Dim:
        return self if other == 1 else _multiply(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return _multiply(self, -1)

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __repr__(self) -> str:
        return f"Expr({self.key})"

    @property
    def atom(self) -> Atom | None:
        """The one atom that this is, if it is no more than that."""
        (monomial, coefficient), *others = self.terms
        return monomial[0] if not others and coefficient == 1 and len(monomial) == 1 else None


def symbol(
    name: str, kind: SizeKind = SizeKind.NAMED, serial: int = 0, low: Bound = 0, high: Bound = inf
) -> Expr:
    return Symbol(name, kind, serial, low, high).dim


def symbols_of(dims: Iterable[object]) -> set[Symbol]:
    return {a for dim in dims if isinstance(dim, Expr) for a in dim.atoms if isinstance(a, Symbol)}


def key_of(dim: Dim) -> str:
    return dim.key if isinstance(dim, Expr) else f"~~{dim}"


def terms_of(dim: Dim) -> Terms:
    if isinstance(dim, Expr):
        return dict(dim.terms)
    return {(): dim} if dim else {}


def from_terms(terms: Terms) -> Dim:
    """Highest degree first, which is an order that long division can use."""
    kept = sorted(filter(_COEFFICIENT, terms.items()), key=lambda t: (-len(t[0]), t[0]))
    if not kept:
        return 0
    if not kept[0][0]:
        return kept[0][1]
    if max(map(abs, terms.values())) > MAX_BOUND:
        raise TooComplexError
    return Expr(tuple(kept))


def total(dims: Iterable[Dim]) -> Dim:
    """Their sum. Adding many one by one would spell out every partial sum."""
    terms: Terms = {}
    for dim in dims:
        for monomial, coefficient in dim.terms if isinstance(dim, Expr) else (((), dim),):
            terms[monomial] = terms.get(monomial, 0) + coefficient
    return from_terms(terms)


def _product_span(span: tuple[Bound, Bound], atom: Atom) -> tuple[Bound, Bound]:
    if span == (1, 1):
        low, high = atom.low, atom.high
    else:
        corners = [a * b if a and b else 0 for a in span for b in (atom.low, atom.high)]
        low, high = min(corners), max(corners)
    return (
        -inf if low < -MAX_BOUND else min(low, MAX_BOUND),
        inf if high > MAX_BOUND else max(high, -MAX_BOUND),
    )


@lru_cache(maxsize=1 << 14)
def _add(a: Expr, b: Dim) -> Dim:
    return total((a, b))


@lru_cache(maxsize=1 << 14)
def _multiply(a: Expr, b: Dim) -> Dim:
    right = terms_of(b)
    if len(a.terms) * len(right) > MAX_TERMS:
        raise TooComplexError
    terms: Terms = {}
    for first, x in a.terms:
        for second, y in right.items():
            monomial = tuple(sorted(first + second))
            terms[monomial] = terms.get(monomial, 0) + x * y
    return from_terms(terms)
