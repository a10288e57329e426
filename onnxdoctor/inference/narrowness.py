"""Finds the conditions that leave a dynamic size only a few values."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import filterfalse
from math import inf
from typing import NamedTuple

from onnxdoctor.inference.axes import names_in
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import series
from onnxdoctor.symbolic import NOTHING, Condition, Dim, Knowledge, Symbol, parse
from onnxdoctor.symbolic.conditions import NEVER
from onnxdoctor.symbolic.expr import Atom
from onnxdoctor.symbolic.summary import Need, summarise

HUGE = 1 << 24
MAX_TRIED = 4096  # sizes, from 1
MAX_STRIDE = 66


class Narrow(NamedTuple):
    sizes: set[str]
    node: Node
    allowed: str  # as in "it is 4"
    is_limit: bool = False  # every size up to some limit works


def narrow_sizes(needs: Sequence[Need[Node]]) -> Iterator[Narrow]:
    known = NOTHING
    for condition, node in needs:
        names = {symbol.name for symbol in condition.symbols}
        filled = {symbol: _from(symbol, 1) for symbol in condition.symbols}
        learned = known.assume(_with_sizes_from(condition, 1))
        if learned is None:
            yield Narrow(names, node, "it is 0" if len(names) == 1 else "one of them is 0")
            return
        simple = {
            s.name: (known.simplify(d), learned.simplify(d)) for s, d in sorted(filled.items())
        }
        fixed = {n: new for n, (old, new) in simple.items() if isinstance(new, int) and old != new}
        yield from (Narrow({name}, node, f"it is {size}") for name, size in fixed.items())
        known = learned
        if not fixed and _with_sizes_from(condition, HUGE) == NEVER:
            yield _bounded(Need(condition, node), needs)


def _from(symbol: Symbol, least: int) -> Dim:
    return Symbol(symbol.name, symbol.kind, symbol.serial, least, inf).dim


@lru_cache(maxsize=1 << 10)
def _with_sizes_from(condition: Condition, least: int) -> Condition:
    sizes: dict[Atom, Dim] = {symbol: _from(symbol, least) for symbol in condition.symbols}
    return condition.map(Knowledge(sizes).simplify)


@lru_cache(maxsize=1 << 10)
def _in_words(condition: Condition) -> str:
    return series(text for text, _ in summarise([Need(condition, None)]))


def _bounded(need: Need[Node], needs: Sequence[Need[Node]]) -> Narrow:
    names = {symbol.name for symbol in need.condition.symbols}
    related = [
        other.condition
        for other in needs
        if names_in(s.dim for s in other.condition.symbols) <= names
    ]

    def works(size: int) -> bool:
        plain = {name: size for name in names if name.isidentifier()}
        sums = {name: parse(name, plain) for name in names - plain.keys()}  # as `past + new`
        sizes = plain | {name: n if isinstance(n, int) else size for name, n in sums.items()}
        return all(c.holds(sizes) for c in (need.condition, *related))

    least = next(filter(works, range(2, MAX_TRIED)), None)
    least = _past_broadcasting(works) or least
    # A limit leaves room for twice the least size, or for some multiple of it.
    is_limit = least is not None and any(works(least * factor) for factor in (2, 3, 4))
    is_limit = is_limit or (
        len(names) > 1 and not all(exact for _, exact in need.condition.options)
    )
    if is_limit or least is None or len(names) > 1:
        return Narrow(names, need.cause, _in_words(need.condition), is_limit)
    most = max(filter(works, range(least, 2 * least)))
    allowed = f"it is {least}" if most == least else f"it is from {least} to {most}"
    if works(1) and least > 2:
        allowed += ", or the least sizes by broadcasting" if works(2) else ", or 1 by broadcasting"
    return Narrow(names, need.cause, allowed)


def _past_broadcasting(works: Callable[[int], bool]) -> int | None:
    """Under a stride, several small sizes give 1, which broadcasts. The next size that works."""
    gap = next(filterfalse(works, range(1, MAX_STRIDE)), 1)
    return next(filter(works, range(gap, MAX_TRIED)), None) if gap > 2 else None
