"""What follows from the conditions met so far, kept as a substitution."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count

from onnxdoctor.symbolic.algebra import complexity, exact_quotient, substitute
from onnxdoctor.symbolic.bounds import lower
from onnxdoctor.symbolic.conditions import ALWAYS, NEVER, Condition, unfold
from onnxdoctor.symbolic.expr import Apply, Atom, Bound, Dim, Expr, SizeKind, Symbol

HORIZON = 1 << 32  # how far the search for a symbol's bound goes
MAX_NARROWED = 4  # symbols in one condition
MAX_NARROWED_SIZE = 60
MAX_MARGINS = 6
MAX_HELD = 1500  # each step costs more than the last, and to stop learning is always sound

_versions = count()


class Knowledge:
    """Immutable; `assume` gives a new one, so a branch can learn without telling its parent."""

    def __init__(
        self,
        values: dict[Atom, Dim] | None = None,
        held: frozenset[Condition] = frozenset(),
        margins: tuple[Dim, ...] = (),
    ) -> None:
        self.values = values or {}
        self._held = held
        self._margins = margins  # sums of several symbols that are known to be 0 or more
        self._simplified: dict[Expr, Dim] = {}
        self.version = next(_versions)  # the same for as long as `simplify` answers the same
        self.is_empty = not (self.values or margins)

    def simplify(self, dim: Dim) -> Dim:
        if isinstance(dim, int) or self.is_empty:
            return dim
        known = self._simplified.get(dim)
        if known is None:
            try:
                known = substitute(dim, self.values)
                if self._margins and isinstance(known, Expr):
                    known = substitute(known, dict(self._decided(known)))
            except ArithmeticError:
                known = dim
            self._simplified[dim] = known
        return known

    def _decided(self, dim: Expr) -> Iterator[tuple[Atom, Dim]]:
        """The minima and maxima that a margin settles, as `a + b <= 64` does `min(a + b, 64)`."""
        for atom in dim.atoms:
            if isinstance(atom, Apply) and atom.operation in ("min", "max") and len(atom.args) == 2:
                for low, high in (atom.args, atom.args[::-1]):
                    if any(lower(high - low - margin) >= 0 for margin in self._margins):
                        yield atom, self.simplify(low if atom.operation == "min" else high)

    def residue(self, condition: Condition) -> Condition:
        """What is left to prove: ALWAYS, NEVER or something in between."""
        if condition == ALWAYS or condition in self._held:
            return ALWAYS
        left = condition.map(self.simplify)
        return ALWAYS if left in self._held else left

    def assume(self, condition: Condition) -> Knowledge | None:
        """None where the condition contradicts what is known."""
        return _assume(self, condition)

    def _with_condition(self, condition: Condition) -> Knowledge | None:
        left = self.residue(condition)
        if left == ALWAYS:
            return self
        if len(self._held) > MAX_HELD:
            return None if left == NEVER else self
        values = self.values
        symbols = sorted(left.symbols)
        small = all(complexity(o.gap)[1] <= MAX_NARROWED_SIZE for o in left.options)
        for name in symbols if small and len(symbols) <= MAX_NARROWED else ():
            low, high = _narrow(left, name)
            if low > high:
                return None
            if (low, high) != (name.low, name.high):
                values = _extend(values, name, name.within(low, high))
                left = _with(left, name, name.within(low, high))
        if left == NEVER:
            return None
        if len(left.options) == 1 and left.options[0].exact:
            solution = _solve(left.options[0].gap)
            values = _extend(values, *solution) if solution else values
        plain, margins = unfold(left), self._margins
        if small and plain != left:
            plain = prune(plain)
        if values is not self.values:
            margins = tuple(map(Knowledge(values).simplify, margins))
        if (
            len(plain.options) == 1
            and not plain.options[0].exact
            and len(plain.symbols) > 1
            and small
        ):
            margins = (*margins[1 - MAX_MARGINS :], plain.options[0].gap)
        learned = Knowledge(values, self._held | {condition, left, plain}, margins)
        if values is self.values and margins is self._margins:
            learned.version, learned._simplified = self.version, self._simplified
        return learned


# The same steps from `NOTHING` lead to the same object, which lets callers memoise on it.
NOTHING = Knowledge()
_assume = lru_cache(maxsize=1 << 11)(Knowledge._with_condition)


@lru_cache(maxsize=1 << 10)
def prune(condition: Condition) -> Condition:
    """Without the options that another one covers: `n <= 512 or n == 1` is `n <= 512`."""
    kept = list(condition.options)
    for option in reversed(condition.options):
        others = Condition(tuple(o for o in kept if o != option))
        if others.options:
            given = NOTHING.assume(Condition((option,)))
            if given is None or given.residue(others) == ALWAYS:
                kept.remove(option)
    return Condition(tuple(kept))


def _with(condition: Condition, name: Symbol, value: Dim) -> Condition:
    try:
        return condition.map(lambda dim: substitute(dim, {name: value}))
    except ArithmeticError:
        return condition


def _narrow(condition: Condition, name: Symbol) -> tuple[Bound, Bound]:
    """Cut off the ends of a symbol's range on which the condition is refuted."""

    def refuted(low: Bound, high: Bound) -> bool:
        return _with(condition, name, name.within(low, high)) == NEVER

    low = name.low
    bottom, top = int(max(low, -HORIZON)), int(min(name.high, HORIZON))
    if refuted(low, bottom):
        low = bottom = _last(lambda n: refuted(name.low, n), bottom, top) + 1
    if bottom <= top and refuted(top, name.high):
        return low, _last(lambda n: not refuted(n, name.high), bottom - 1, top)
    return low, name.high


def _last(holds: Callable[[int], bool], start: int, end: int) -> int:
    """Gallop, then bisect, for the n where `holds` stops. It is taken to hold at `start`."""
    stride = 1
    while start + stride <= end and holds(start + stride):
        start, stride = start + stride, stride * 2
    while stride > 1:
        stride //= 2
        if start + stride <= end and holds(start + stride):
            start += stride
    return start


def _solve(gap: Dim) -> tuple[Atom, Dim] | None:
    """The atom of `gap == 0` that is best said in terms of the others, and what it equals."""
    best: tuple[tuple[int, ...], Atom, Dim] | None = None
    for monomial, coefficient in gap.terms if isinstance(gap, Expr) else ():
        if len(monomial) != 1:
            continue
        atom = monomial[0]
        value = exact_quotient(atom.dim * coefficient - gap, coefficient)
        if value is None or (isinstance(value, Expr) and atom in value.atoms):
            continue
        (kind, size), (value_kind, value_size) = complexity(atom.dim), complexity(value)
        if value_kind > kind or lower(value) < min(atom.low, 0):
            continue
        if isinstance(atom, Symbol):
            rank = (kind, kind >= SizeKind.DATA or value_size <= 2, 1, atom.serial)
        elif value_size <= size:
            rank = (kind, True, size, 0)
        else:
            continue
        if rank[1] and (best is None or rank > best[0]):
            best = (rank, atom, value)
    return best and best[1:]


def _extend(values: dict[Atom, Dim], atom: Atom, value: Dim) -> dict[Atom, Dim]:
    """Add one replacement, and carry it into those that are there."""
    change = {atom: value}
    extended = {}
    for old, replacement in values.items():
        try:
            extended[old] = substitute(replacement, change)
            respelled = substitute(old.dim, change) if isinstance(old, Apply) else 0
        except ArithmeticError:
            continue
        if isinstance(respelled, Expr) and isinstance(respelled.atom, Apply):
            extended[respelled.atom] = extended[old]
    return extended | change
