"""Finds the target that a traced Reshape was meant to have.

A Reshape splits and merges axes, and keeps their order. So each size of its operand belongs in the
element of the target that leaves every axis whole, or split evenly.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, islice, product
from math import gcd, isqrt
from operator import mul

from onnxdoctor.inference import facts
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.blame import Baked, swallowed
from onnxdoctor.lint.cures.sizes.example import Edit, TracedSizes, by_name, sizes_in
from onnxdoctor.lint.cures.sizes.numbers import put_elements
from onnxdoctor.lint.subject import Subject
from onnxdoctor.symbolic import Dim, Expr, exact_quotient
from onnxdoctor.symbolic.expr import terms_of

MAX_TRIED = 20_000  # ways to place the sizes

Place = tuple[int, int] | None  # an element of the target, and the number that the size was there


def edits(subject: Subject, baked: Baked, example: TracedSizes) -> Iterator[Edit]:
    node = baked.holder.node if baked.holder else baked.failing
    if node.op_type != "Reshape" or len(node.inputs) != 2:
        return
    data, target = subject.analysis.proven.visit(node).operands
    old, elements = sizes_in(data), getattr(target and target.fact, "elements", None) or ()
    copies = not node.setting("allowzero")
    wanted = [
        old[at] if e == 0 and copies and at < len(old) else e for at, e in enumerate(elements)
    ]
    if not old or not wanted or not all(isinstance(e, int | Expr) for e in wanted):
        return
    wanted = [*map(by_name, wanted)]
    missing = _missing(old, wanted)
    options = [[*_places(factor, wanted, baked, example)] for factor in missing]
    ways = sorted(islice(product(*options), MAX_TRIED), key=partial(_oddness, wanted))
    for way in ways:
        new = _placed(wanted, missing, way)
        if new and any(way) and _keeps_axes_whole(old, new):
            changes = {at: dim for at, dim in enumerate(new) if dim != wanted[at]}
            changes |= {at: 0 for at in changes if copies and old[at : at + 1] == [new[at]]}
            traced = {factor: place[1] for factor, place in zip(missing, way, strict=True) if place}
            yield Edit(node, traced, partial(put_elements, 1, elements, changes))


def swallows(visit: Visit) -> tuple[str, int] | None:
    """A size that a Reshape has as a number beside its -1, and that number."""
    return swallowed(visit.operands[0], [*visit.operands, None][1], shape_in(visit.results[0]))


def cuts_across(visit: Visit) -> bool:
    """Whether a Reshape moves a dynamic size past another axis, as its -1 takes up the rest."""
    old, new = sizes_in(visit.operands[0]), sizes_in(visit.results[0])
    return bool(old and new and names_in(old)) and not _keeps_axes_whole(old, new)


def _missing(old: Sequence[Dim], wanted: Sequence[Dim]) -> list[Dim]:
    """The factors of the operand's sizes that the target does not name."""
    named, found = facts.product(e for e in wanted if isinstance(e, Expr)), []
    for factor in (factor for dim in old for factor in _factors(dim)):
        if (rest := exact_quotient(named, factor)) is None:
            found.append(factor)
        else:
            named = rest
    return found


def _factors(dim: Dim) -> list[Dim]:
    if not isinstance(dim, Expr):
        return []
    if len(dim.terms) == 1:
        return [atom.dim for atom in dim.terms[0][0]]
    return [exact_quotient(dim, _content(dim)) or dim]


def _content(dim: Dim) -> int:
    return gcd(*terms_of(dim).values())


def _places(
    factor: Dim, wanted: Sequence[Dim], baked: Baked, example: TracedSizes
) -> Iterator[Place]:
    if -1 in wanted and not (len(baked.sizes) == 1 and names_in([factor]) == baked.sizes):
        yield None
    for at, element in enumerate(wanted):
        whole = 0 if element == -1 else _content(element)
        small = [n for n in range(1, isqrt(min(whole, 2**31)) + 1) if not whole % n]
        for number in sorted({*small, *(whole // n for n in small)}, reverse=True):
            if example.numbers.get(factor, number) == number:
                yield at, number


def _oddness(wanted: Sequence[Dim], way: Sequence[Place]) -> tuple[int, int]:
    """An element is most likely a size by itself, and as few as will do were traced."""
    places = [place for place in way if place]
    return sum(wanted[at] != number for at, number in places), len(places)


def _placed(
    wanted: Sequence[Dim], factors: Sequence[Dim], way: Sequence[Place]
) -> list[Dim] | None:
    new = [*wanted]
    for factor, place in zip(factors, way, strict=True):
        if place:
            if (rest := exact_quotient(new[place[0]], place[1])) is None:
                return None
            new[place[0]] = rest * factor
    return new


def _keeps_axes_whole(old: Sequence[Dim], new: Sequence[Dim]) -> bool:
    rest = exact_quotient(facts.product(old), facts.product(e for e in new if e != -1))
    if rest is None or (-1 not in new and rest != 1):
        return False
    ours, theirs = (accumulate(dims, mul) for dims in (old, [rest if e == -1 else e for e in new]))
    return all(
        exact_quotient(a, b) is not None or exact_quotient(b, a) is not None
        for a, b in product(ours, theirs)
    )
