"""Boil many conditions down to the few that a person wants to read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf, lcm
from typing import Generic, NamedTuple, TypeVar

from onnxdoctor.symbolic.algebra import complexity
from onnxdoctor.symbolic.conditions import ALWAYS, Condition, unfold
from onnxdoctor.symbolic.expr import Apply, Atom, Bound, Dim, Expr, Symbol
from onnxdoctor.symbolic.knowledge import NOTHING, Knowledge, prune
from onnxdoctor.symbolic.sampling import samples
from onnxdoctor.symbolic.text import quote, render_condition

Cause = TypeVar("Cause")

MAX_ENUMERATED = 4096
MAX_LISTED = 8
MAX_PLAIN_SIZE = 4  # atoms in a condition that is always worth stating
MIN_SAMPLES = 20


class Need(NamedTuple, Generic[Cause]):
    condition: Condition
    cause: Cause


class Statement(NamedTuple, Generic[Cause]):
    text: str
    cause: Cause


def summarise(needs: Sequence[Need[Cause]]) -> list[Statement[Cause]]:
    """Statements that follow from `needs`: ranges first, then remainders, then relations."""
    ranges, left = _ranges(needs)
    groups: dict[Symbol, list[Need[Cause]]] = {}
    related = []
    for need in left:
        name, *others = need.condition.symbols
        if others:
            related.append(need)
        else:
            groups.setdefault(name, []).append(need)
    statements: list[Statement[Cause]] = []
    settled: list[Need[Cause]] = []
    for name, group in groups.items():
        solved = _remainders(name, group)
        statements += solved or ()
        (related if solved is None else settled).extend(group)
    kept = _informative(
        _plain(_mutually_simplified(_plain(related))), [need.condition for need in settled]
    )
    # A range that is only a consequence of a stated relation would say it twice.
    covered = {
        (id(n.cause), s.name)
        for n in kept
        if len(n.condition.options) == 1
        for s in n.condition.symbols
    }
    own = [statement for name, statement in ranges if (id(statement.cause), name) not in covered]
    return (
        own
        + statements
        + [Statement(render_condition(condition), cause) for condition, cause in kept]
    )


def _mutually_simplified(needs: list[Need[Cause]]) -> list[Need[Cause]]:
    """With the minima and maxima removed that the plain inequalities among them decide."""
    single = [
        c.options[0] for c in (unfold(need.condition) for need in needs) if len(c.options) == 1
    ]
    margins = [gap for gap, exact in single if not exact and complexity(gap)[1] <= MAX_PLAIN_SIZE]
    known = Knowledge(margins=tuple(margins[:MAX_LISTED]))
    return [Need(unfold(condition).map(known.simplify), cause) for condition, cause in needs]


def _informative(needs: list[Need[Cause]], given: list[Condition]) -> list[Need[Cause]]:
    """Drop the long conditions that sample sizes cannot break once the shorter ones hold.

    They are identities that the algebra did not see through, and leaving one out is never wrong.
    """

    def length(need: Need[Cause]) -> int:
        return sum(complexity(option.gap)[1] for option in need.condition.options)

    if all(length(need) <= MAX_PLAIN_SIZE for need in needs):
        return needs
    points = samples([*given, *(need.condition for need in needs)], given)
    kept = []
    for need in sorted(needs, key=length):
        passing = [point for point in points if need.condition.holds(point)]
        if length(need) <= MAX_PLAIN_SIZE or not MIN_SAMPLES <= len(passing) == len(points):
            kept.append(need)
        points = passing
    return [need for need in needs if need in kept]


def _ranges(
    needs: Sequence[Need[Cause]],
) -> tuple[list[tuple[str, Statement[Cause]]], list[Need[Cause]]]:
    """Each symbol's range with the needs that set its ends, and the needs that say more."""
    latest: dict[str, Symbol] = {}
    ends: dict[str, tuple[Bound, Bound]] = {}
    causes: dict[tuple[str, int], Cause] = {}

    def current(condition: Condition) -> Condition:
        values: dict[Atom, Dim] = {
            s: s.within(*ends.get(s.name, (0, inf))) for s in condition.symbols
        }
        return condition.map(Knowledge(values).simplify)

    for condition, cause in needs:
        for name in sorted(condition.symbols):
            latest[name.name] = name
        condition = current(condition)
        learned = NOTHING.assume(condition)
        for name in condition.symbols if learned else ():
            assert learned is not None
            for side, end in enumerate(span := _range_of(name, learned)):
                if end != ends.get(name.name, (0, inf))[side]:
                    causes[name.name, side] = cause
            ends[name.name] = span

    statements = []
    for label in sorted(ends, key=lambda label: latest[label].serial):
        low, high = ends[label]
        if low == high:
            statements.append((label, Statement(f"{quote(label)} == {low}", causes[label, 1])))
            continue
        for side, text in enumerate((f">= {low}", f"<= {high}")):
            if (label, side) in causes:
                statements.append((label, Statement(f"{quote(label)} {text}", causes[label, side])))
    left = [Need(current(condition), cause) for condition, cause in needs]
    return statements, [need for need in left if need.condition.symbols]


def _range_of(name: Symbol, knowledge: Knowledge) -> tuple[Bound, Bound]:
    value = knowledge.simplify(name.dim)
    if isinstance(value, int):
        return value, value
    if isinstance(value.atom, Symbol) and value.atom.name == name.name:
        return value.low, value.high
    return name.low, name.high


def _plain(needs: list[Need[Cause]]) -> list[Need[Cause]]:
    """Each need once, without the options and the needs that others cover."""
    first: dict[frozenset[object], Need[Cause]] = {}
    for condition, cause in needs:
        pruned = prune(unfold(condition))
        if pruned != ALWAYS:
            first.setdefault(frozenset(pruned.options), Need(pruned, cause))
    return [need for options, need in first.items() if not any(other < options for other in first)]


def _remainders(name: Symbol, needs: list[Need[Cause]]) -> list[Statement[Cause]] | None:
    """Solve conditions on one symbol by enumeration, where they provably repeat."""
    cycles = [_cycle(name, need.condition) for need in needs]
    if None in cycles:
        return None
    start = max(cycle[0] for cycle in cycles if cycle)
    period = lcm(*(cycle[1] for cycle in cycles if cycle))
    if start + period > MAX_ENUMERATED:
        return None
    sizes = range(int(name.low), start + period)
    good = [n for n in sizes if all(need.condition.holds({name.name: n}) for need in needs)]
    residues = {n % period for n in good if n >= start}
    if len(good) == len(sizes):
        return []
    modulus = next(
        m
        for m in range(1, period + 1)
        if period % m == 0 and all((r + m) % period in residues for r in residues)
    )
    allowed = sorted({r % modulus for r in residues})
    exceptions = [n for n in good if n % modulus not in allowed]
    if (modulus == 1 and allowed) or not good or len(allowed) + len(exceptions) > MAX_LISTED:
        return None
    label = quote(name.name)
    options = [_one_of(f"{label} % {modulus}", allowed), _one_of(label, exceptions)]
    strictest = max(zip(cycles, needs, strict=True), key=lambda pair: (pair[0] or (0, 0))[1])[1]
    return [Statement(" or ".join(filter(None, options)), strictest.cause)]


def _one_of(subject: str, values: list[int]) -> str:
    if len(values) <= 1:
        return f"{subject} == {values[0]}" if values else ""
    return f"{subject} in {tuple(values)}"


def _cycle(name: Symbol, condition: Condition) -> tuple[int, int] | None:
    """(start, period) such that the condition repeats from `start` on."""
    for start in (int(name.low) + n for n in (0, 4, 16, 64, 256, 1024)):
        tail = Symbol(name.name, name.kind, name.serial, start, inf)
        gaps = [o.gap for o in condition.map(Knowledge({name: tail.dim}).simplify).options]
        period = lcm(*(divisor for gap in gaps for divisor in _divisors(gap)))
        shifted = Knowledge({tail: tail.dim + period})
        if all(shifted.simplify(gap) == gap for gap in gaps):
            return start, period
    return None


def _divisors(dim: Dim) -> Iterator[int]:
    """For each nested division by constants, the product of the divisors."""
    for monomial, _ in dim.terms if isinstance(dim, Expr) else ():
        for atom in monomial:
            if isinstance(atom, Apply) and atom.operation == "//":
                numerator, divisor = atom.args
                if isinstance(divisor, int):
                    yield divisor * lcm(*_divisors(numerator))
