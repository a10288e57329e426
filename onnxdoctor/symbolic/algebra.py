"""Division, min, max and broadcast, simplified as they are built; and three-valued comparison."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from math import gcd, inf

from onnxdoctor.symbolic.bounds import lower, upper
from onnxdoctor.symbolic.expr import (
    MAX_TERMS,
    Apply,
    Atom,
    Bound,
    Dim,
    Expr,
    Operation,
    Symbol,
    TooComplexError,
    from_terms,
    key_of,
    terms_of,
    total,
)

MAX_DIVISOR = 1 << 64


def is_nonnegative(dim: Dim) -> bool | None:
    """True or False where that is proven, else None."""
    if isinstance(dim, int):
        return dim >= 0
    if dim.low >= 0 or lower(dim) >= 0:
        return True
    return False if upper(dim) < 0 else None


def is_equal(a: Dim, b: Dim) -> bool | None:
    """True or False where that is proven, else None."""
    if a == b:
        return True
    gap = a - b
    if isinstance(gap, int):
        return False
    terms = terms_of(gap)
    if terms.pop((), 0) % gcd(*terms.values()):
        return False
    low, high = lower(gap), upper(gap)
    if low > 0 or high < 0:
        return False
    return True if low == high else None


def exact_quotient(a: Dim, b: Dim) -> Dim | None:
    """The polynomial q with q*b == a, if there is one."""
    if isinstance(b, int):
        terms = terms_of(a)
        if not b or any(c % b for c in terms.values()):
            return None
        return from_terms({m: c // b for m, c in terms.items()})
    lead, lead_coefficient = b.terms[0]
    quotient: Dim = 0
    for _ in range(MAX_TERMS):
        if isinstance(a, int):
            break
        monomial, coefficient = a.terms[0]
        factors = list(monomial)
        for atom in lead:
            if atom not in factors:
                return None
            factors.remove(atom)
        if coefficient % lead_coefficient:
            return None
        term = from_terms({tuple(factors): coefficient // lead_coefficient})
        quotient, a = quotient + term, a - term * b
    return quotient if a == 0 else None


@lru_cache(maxsize=1 << 14)
def floordiv(a: Dim, b: Dim) -> Dim:
    """Python's `//`. A symbolic divisor is taken not to be 0."""
    if isinstance(b, int):
        if isinstance(a, int):
            return a // b
        return _divide_by_constant(a, b) if b >= 0 else floordiv(-a, -b)
    if (quotient := exact_quotient(a, b)) is not None:
        return quotient
    if lower(a) >= 0 and lower(b) >= 0:
        if lower(b - a) > 0:
            return 0
        return _apply("//", (a, b), 0, upper(a))
    return _apply("//", (a, b), -inf, inf)


def _divide_by_constant(a: Expr, divisor: int) -> Dim:
    if divisor > MAX_DIVISOR:
        raise TooComplexError
    terms = terms_of(a)
    carried, remainder = divmod(terms.pop((), 0), divisor)
    whole = from_terms({m: c // divisor for m, c in terms.items() if c % divisor == 0}) + carried
    terms = {m: c for m, c in terms.items() if c % divisor}
    if not terms:
        return whole
    common = gcd(divisor, *terms.values())
    rest = from_terms({m: c // common for m, c in terms.items()}) + remainder // common
    divisor //= common
    if next(iter(terms.values())) < 0:
        return whole - ceildiv(-rest, divisor)
    for monomial, coefficient in terms_of(rest).items():
        inner = monomial[0] if len(monomial) == 1 and coefficient == 1 else None
        if isinstance(inner, Apply) and inner.operation == "//":
            numerator, first = inner.args
            if isinstance(first, int):
                return whole + floordiv(numerator + (rest - inner.dim) * first, first * divisor)
    low, high = (b if abs(b) == inf else b // divisor for b in (lower(rest), upper(rest)))
    return whole + _apply("//", (rest, divisor), low, high)


def ceildiv(a: Dim, b: Dim) -> Dim:
    if isinstance(b, int) and b > 0:
        return floordiv(a + b - 1, b)
    return -floordiv(-a, b)


def truncdiv(a: Dim, b: Dim) -> Dim | None:
    """Division toward zero, or None where the divisor's sign is unknown."""
    if upper(b) < 0:
        a, b = -a, -b
    if b == 0 or lower(b) < 0:
        return None
    if (quotient := exact_quotient(a, b)) is not None:
        return quotient
    return floordiv(maximum(a, 0), b) - floordiv(maximum(-a, 0), b)


def minimum(*dims: Dim) -> Dim:
    return _extreme("min", dims)


def maximum(*dims: Dim) -> Dim:
    return _extreme("max", dims)


@lru_cache(maxsize=1 << 14)
def _extreme(operation: Operation, dims: tuple[Dim, ...]) -> Dim:
    sign, pick = (1, min) if operation == "min" else (-1, max)
    kept: list[Dim] = []
    for dim in _flatten(operation, dims):
        if not any(is_nonnegative((dim - other) * sign) for other in kept):
            kept = [other for other in kept if not is_nonnegative((other - dim) * sign)] + [dim]
    if len(kept) == 1:
        return kept[0]
    return _apply(operation, tuple(kept), pick(map(lower, kept)), pick(map(upper, kept)))


@lru_cache(maxsize=1 << 14)
def broadcast(*dims: Dim) -> Dim:
    """The size that `dims` broadcast to, given that they do."""
    sizes = [dim for dim in _flatten("broadcast", dims) if dim != 1]
    if len(sizes) <= 1:
        return sizes[0] if sizes else 1
    if never_one := [dim for dim in sizes if is_equal(dim, 1) is False]:
        return min(never_one, key=complexity)
    return _apply("broadcast", tuple(sizes), min(map(lower, sizes)), max(map(upper, sizes)))


def step(dim: Dim) -> Dim:
    """1 where `dim` is at least 0, else 0: a truth value as a number."""
    known = is_nonnegative(dim)
    return minimum(1, maximum(0, dim + 1)) if known is None else int(known)


def select(flag: Dim, when_set: Dim, when_clear: Dim) -> Dim:
    """`flag` is 0 or 1."""
    return when_clear + flag * (when_set - when_clear)


@lru_cache(maxsize=1 << 12)
def complexity(dim: Dim) -> tuple[int, int]:
    """Lower is the better way to say the same size."""
    if isinstance(dim, int):
        return (-1, 0)
    return (max(a.kind for a in dim.atoms if isinstance(a, Symbol)), dim.size)


def _flatten(operation: Operation, dims: Iterable[Dim]) -> list[Dim]:
    found: set[Dim] = set()
    for dim in dims:
        atom = dim.atom if isinstance(dim, Expr) else None
        found.update(
            atom.args if isinstance(atom, Apply) and atom.operation == operation else (dim,)
        )
    return sorted(found, key=key_of)


def _apply(operation: Operation, args: tuple[Dim, ...], low: Bound, high: Bound) -> Dim:
    return int(low) if low == high else Apply(operation, args, low, high).dim


OPERATIONS: dict[str, Callable[..., Dim]] = {
    "//": floordiv,
    "min": minimum,
    "max": maximum,
    "broadcast": broadcast,
}


def substitute(dim: Dim, values: Mapping[Atom, Dim]) -> Dim:
    """Raises ZeroDivisionError where a divisor becomes 0."""
    if isinstance(dim, int) or values.keys().isdisjoint(dim.atoms):
        return dim
    terms = []
    for monomial, coefficient in dim.terms:
        term: Dim = coefficient
        for atom in monomial:
            term *= _substitute_atom(atom, values)
        terms.append(term)
    return terms[0] if len(terms) == 1 else total(terms)


def _substitute_atom(atom: Atom, values: Mapping[Atom, Dim]) -> Dim:
    if atom in values:
        return values[atom]
    if not isinstance(atom, Apply):
        return atom.dim
    rebuilt = OPERATIONS[atom.operation](*(substitute(arg, values) for arg in atom.args))
    if isinstance(rebuilt, Expr) and rebuilt.atom is not None:
        return values.get(rebuilt.atom, rebuilt)
    return rebuilt


def evaluate(dim: Dim, sizes: Mapping[str, int]) -> int:
    """Raises KeyError for a name without a size, and ZeroDivisionError."""
    if isinstance(dim, int):
        return dim
    result = 0
    for monomial, term in dim.terms:
        for atom in monomial:
            term *= _evaluate_atom(atom, sizes)
        result += term
    return result


def _evaluate_atom(atom: Atom, sizes: Mapping[str, int]) -> int:
    if isinstance(atom, Symbol):
        return sizes[atom.name]
    assert isinstance(atom, Apply)
    args = [evaluate(arg, sizes) for arg in atom.args]
    if atom.operation == "//":
        return args[0] // args[1]
    if atom.operation == "broadcast":
        return reduce(lambda a, b: b if a == 1 else a, args)
    return min(args) if atom.operation == "min" else max(args)
