"""Finds the target shape that a traced Reshape was meant to have.

A Reshape normally splits and merges axes, and keeps their order. So each dynamic size of its input
belongs in an element of the target where every axis stays whole or is split evenly.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import accumulate, islice, product
from math import gcd, isqrt
from operator import mul

from onnxdoctor.inference import facts
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import elements_in, names_in, plain_symbol, shape_in
from onnxdoctor.inference.blame import Baked, swallowed
from onnxdoctor.inference.describe import show_all
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures.sizes.example import Edit, TracedSizes, by_name, place_of, sizes_in
from onnxdoctor.lint.cures.sizes.numbers import put_elements
from onnxdoctor.lint.subject import Subject
from onnxdoctor.symbolic import Dim, Expr, exact_quotient, floordiv, substitute
from onnxdoctor.symbolic.expr import Atom, terms_of

MAX_TRIED = 20_000  # the most ways to place the sizes in the target that are tried
MAX_SEARCHED = 64  # the most values upstream of a Reshape that are examined
MAX_STEP = 32  # the largest k for which a size is split as [n // k, k]
MAX_SPLITS = 200  # the most combinations of such splits that are tried

# Where a size goes: an index in the target, and the size's value in the example; None leaves the
# size to the -1.
Place = tuple[int, int] | None
Way = tuple[list[Dim], dict[Dim, int]]  # a new target, and its sizes' values in the example


def edits(subject: Subject, baked: Baked, example: TracedSizes) -> Iterator[Edit]:
    node = baked.holder.node if baked.holder else baked.failing
    if node.op_type != "Reshape" or len(node.inputs) != 2:
        return
    visit = subject.analysis.proven.visit(node)
    data, target = visit.operands
    old, elements = sizes_in(data), getattr(target and target.fact, "elements", None) or ()
    copies = not node.setting("allowzero")
    wanted = [
        old[at] if e == 0 and copies and at < len(old) else e for at, e in enumerate(elements)
    ]
    if not old or not wanted or not all(isinstance(e, int | Expr) for e in wanted):
        return
    wanted = [*map(by_name, wanted)]
    place = place_of(target_of(visit), node)
    ways = [*_ways(data, old, wanted, baked, example)] or _split_ways(data, wanted, baked, example)
    for new, traced in ways:
        changes = {at: dim for at, dim in enumerate(new) if dim != wanted[at]}
        changes |= {at: 0 for at in changes if copies and old[at : at + 1] == [new[at]]}
        # A small batch size divides many elements of the target. It belongs in the first that fits,
        # so a way that only puts the batch elsewhere is no rival reading.
        lengths, first = (_without_batch(subject.roles.batch, way) for way in (traced, ways[0][1]))
        is_rival = lengths != first or lengths == traced or new == ways[0][0]
        choice = (place, show_all(new)) if is_rival else None
        yield Edit(node, traced, partial(put_elements, 1, elements, changes), choice)


def target_of(visit: Visit) -> str:
    elements = elements_in(visit.operands[1])
    return f"the target {show_all(e if isinstance(e, int | Expr) else None for e in elements)}"


def _without_batch(batch: Set[str], traced: Mapping[Dim, int]) -> dict[Dim, int]:
    return {dim: number for dim, number in traced.items() if not names_in([dim]) <= batch}


def _ways(
    data: Value | None,
    old: Sequence[Dim],
    wanted: Sequence[Dim],
    baked: Baked,
    example: TracedSizes,
) -> Iterator[Way]:
    """Yields the targets that give each missing size a place, the most likely first."""
    missing = _missing(old, wanted)
    missing.sort(key=partial(_axis_before_merging, data, [*missing]))
    is_ordered = len({_axis_before_merging(data, missing, f) for f in missing}) == len(missing)
    options = [[*_places(factor, wanted, baked, example)] for factor in missing]
    for way in sorted(islice(product(*options), MAX_TRIED), key=partial(_oddness, wanted)):
        new, order = _placed(wanted, missing, way), [place[0] for place in way if place]
        if new and order and (order == sorted(order) or not is_ordered):
            traced = {factor: place[1] for factor, place in zip(missing, way, strict=True) if place}
            ones = [f for f, n in traced.items() if n == 1 and not names_in([f]) <= baked.sizes]
            is_guess = any(factor not in example.numbers for factor in ones)
            if _keeps_axes_whole(old, new) and not (is_guess and _has_idle_rest(old, new)):
                yield new, traced


def _has_idle_rest(old: Sequence[Dim], new: Sequence[Dim]) -> bool:
    """Returns whether the -1 of the new target would always stand for 1.

    That is unlikely to be meant: in [batch, -1, 1], the length is the -1 and not the 1.
    """
    return -1 in new and facts.product(old) == facts.product(e for e in new if e != -1)


def _axis_before_merging(data: Value | None, factors: Sequence[Dim], factor: Dim) -> int:
    """Returns the axis that a size had upstream, where all `factors` were still apart, or else 0.

    Sizes that were merged into one axis must come out of it in the order in which they went in.
    """
    for value in islice(data.ancestry(), MAX_SEARCHED) if data and len(factors) > 1 else ():
        axes = [_factors(dim) for dim in sizes_in(value)]
        places = {f: at for at, own in enumerate(axes) for f in own if f in factors}
        if len({*places.values()}) == len(factors):
            return places[factor]
    return 0


def _split_ways(
    data: Value | None, wanted: Sequence[Dim], baked: Baked, example: TracedSizes
) -> list[Way]:
    """Returns the targets in which a dynamic size is itself split, as in [n // 2, 2]."""
    old, found = sizes_in(data), []
    sizes = [s for dim in _missing(old, wanted) if (s := plain_symbol(dim))] if baked.sizes else []
    numbers = [e for e in wanted if isinstance(e, int) and e > 1]
    steps = [k for k in range(1, MAX_STEP + 1) if k == 1 or any(not n % k for n in numbers)]
    choices = [[k for k in steps if not example.sizes.get(s.name, k) % k] for s in sizes]
    for chosen in islice(product(*choices), 1, MAX_SPLITS):
        split = {size: k for size, k in zip(sizes, chosen, strict=True) if k > 1}
        up: dict[Atom, Dim] = {size: k * size.dim for size, k in split.items()}
        down: dict[Atom, Dim] = {size: floordiv(size.dim, k) for size, k in split.items()}
        scaled = [[substitute(dim, up) for dim in dims] for dims in (old, wanted)]
        for new, traced in _ways(data, scaled[0], scaled[1], baked, TracedSizes()):
            whole = {size.dim: k * traced.get(size.dim, 0) for size, k in split.items()}
            if all(traced.get(dim, 0) > 1 for dim in whole) and example.adding(traced | whole):
                pairs = zip(new, scaled[1], wanted, strict=True)
                back = [was if dim == same else substitute(dim, down) for dim, same, was in pairs]
                found.append((back, traced | whole))
    return found


def swallows(visit: Visit) -> tuple[str, int] | None:
    """Returns a dynamic size that a Reshape's target has as a number, and that number.

    Such a Reshape does not fail at other sizes, since its -1 absorbs the difference.
    """
    return swallowed(visit.operands[0], [*visit.operands, None][1], shape_in(visit.results[0]))


def cuts_across(visit: Visit) -> bool:
    """Returns whether a Reshape mixes a dynamic axis with others, instead of keeping axes whole."""
    old, new = sizes_in(visit.operands[0]), sizes_in(visit.results[0])
    return bool(old and new and names_in(old)) and not _keeps_axes_whole(old, new)


def _missing(old: Sequence[Dim], wanted: Sequence[Dim]) -> list[Dim]:
    """Returns the dynamic factors of the input's sizes that do not appear in the target."""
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
    """Returns the greatest common divisor of a formula's coefficients."""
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
    """Returns a sort key that puts likely placements first.

    An element is more likely a size than a multiple of one, and fewer traced sizes are more likely
    than more.
    """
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
