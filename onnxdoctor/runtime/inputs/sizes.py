"""Chooses a size for each free dimension of the inputs."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import chain, count
from types import MappingProxyType
from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import FreeAxis, free_axes, names_in, shape_in, tensor_of
from onnxdoctor.inference.facts import Fact, product
from onnxdoctor.inference.roles import Roles
from onnxdoctor.inference.roles.kinds import AxisKind, InputKind
from onnxdoctor.runtime.inputs.recipes import Recipe
from onnxdoctor.runtime.inputs.solver import Solver
from onnxdoctor.symbolic import Condition, Dim, either, equal, evaluate, parse, render, symbols_of

BUDGET = 1 << 24  # the most elements that the inputs with free sizes should have together
_PRIMES = (7, 5, 3, 11, 13, 17, 19, 23)
_IMAGE_STRIDE = 32  # the factor by which most vision models shrink their input


class Sizes(NamedTuple):
    values: dict[str, int]  # the chosen size, by the dimension's name
    reasons: dict[str, str]  # why a size has its value, unless it is simply the preferred one
    past: int = 0  # the number of positions that the KV cache already holds
    # Pairs of axes of given inputs that have the same name but different sizes.
    clashes: tuple[tuple[FreeAxis, FreeAxis], ...] = ()
    kinds: Mapping[str, AxisKind] = MappingProxyType({})


def choose_sizes(
    analysis: Analysis,
    roles: Roles,
    facts: Mapping[str, Fact],
    shapes: Mapping[str, tuple[int, ...]],
    recipe: Recipe,
    wanted: Mapping[str, int],
    held: Collection[str] = (),
) -> Sizes:
    """Returns a size for each free dimension, meeting the model's conditions where it can.

    `facts` has the type of every input, and `shapes` the shapes of the inputs that the user gave.
    The `wanted` sizes are preferred to the recipe's. Those named in `held` are never changed to
    suit the model.
    """
    axes = list(free_axes(facts))
    kinds = {axis.symbol.name: roles.kind_of(axis) for axis in reversed(axes)}
    fixed = {a.symbol.name: shapes[a.input][a.position] for a in axes if a.input in shapes}
    preferred = _affordable(_preferred(analysis, axes, kinds, recipe), facts) | {**wanted} | fixed
    hints = _derived(analysis, axes, facts, roles)
    derived = {name: dim for name, dim in hints.items() if name not in fixed}
    needs = [
        need for need in analysis.needs if {s.name for s in need.condition.symbols} <= {*preferred}
    ]
    conditions = [need.condition for need in needs]
    conditions += (
        c for c in _kernel_conditions(analysis) if {s.name for s in c.symbols} <= {*preferred}
    )
    conditions += [equal(dim, fixed[name]) for name, dim in hints.items() if name in fixed]
    free = preferred.keys() - fixed.keys() - {*held}
    sizes, solved = Solver(conditions, free - derived.keys(), derived).solve(preferred)
    if derived and not solved:  # a name such as `past + seq` is only a hint, so try without it
        unhinted, solved = Solver(conditions, free, {}).solve(sizes)
        sizes, derived = (unhinted, {}) if solved else (sizes, derived)
    reasons = dict.fromkeys(fixed, "as given")
    reasons |= {n: "to suit the model" for n in free if sizes[n] != preferred[n]}
    reasons |= {name: render(dim) for name, dim in derived.items() if render(dim) != name}
    lengths = [axis.symbol.name for axis in axes if kinds[axis.symbol.name] is AxisKind.PAST]
    past = sizes[min(lengths, key=lambda name: name not in roles.past)] if lengths else 0
    last = {axis.symbol.name: axis for axis in axes if axis.input in shapes}
    given = (a for a in axes if a.input in shapes)
    clashes = (
        (a, last[a.symbol.name])
        for a in given
        if shapes[a.input][a.position] != fixed[a.symbol.name]
    )
    return Sizes(sizes, reasons, past, tuple(clashes), kinds)


def _kernel_conditions(analysis: Analysis) -> set[Condition]:
    """Returns the conditions on sizes that come from onnxruntime's kernels, not from ONNX.

    With a cache that is not empty, GroupQueryAttention needs a batch of 1 or a single new token.
    """
    found = set()
    for visit in analysis.visits("GroupQueryAttention"):
        query, cache = (shape_in([*visit.operands, *[None] * 4][at]) for at in (0, 3))
        if len(query) == 3 and len(cache) == 4 and symbols_of([cache[2]]):
            found.add(either(equal(cache[2], 0), equal(query[0], 1), equal(query[1], 1)))
    return found


def _affordable(sizes: dict[str, int], facts: Mapping[str, Fact]) -> dict[str, int]:
    shapes = [
        tensor.shape for fact in facts.values() if (tensor := tensor_of(fact)) and tensor.shape
    ]
    free = [shape for shape in shapes if symbols_of(shape) and names_in(shape) <= sizes.keys()]
    while (
        sum(evaluate(product(shape), sizes) for shape in free) > BUDGET and max(sizes.values()) > 2
    ):
        sizes = {
            name: min(size, max(2, max(sizes.values()) * 2 // 3)) for name, size in sizes.items()
        }
    return sizes


def _preferred(
    analysis: Analysis, axes: list[FreeAxis], kinds: Mapping[str, AxisKind], recipe: Recipe
) -> dict[str, int]:
    """Returns the sizes to start from. The defaults are above 1 and differ from one another, since
    equal sizes and sizes of 1 hide faults."""
    primes = chain(_PRIMES, count(_PRIMES[-1] + 1))
    sides = count(2 * _IMAGE_STRIDE, _IMAGE_STRIDE)
    # A batch of 1 is the simplest way to meet the limit of this kernel: see `_kernel_conditions`.
    is_single = any(node.op_type == "GroupQueryAttention" for node in analysis.model.operators)
    sizes: dict[str, int] = {}
    by_place: dict[tuple[AxisKind, int, int], int] = {}
    for axis in axes:
        name = axis.symbol.name
        kind = kinds[name]
        if name in sizes:
            continue
        place = (kind, axis.tensor.rank, axis.position)
        if not axis.is_named and place in by_place:
            sizes[name] = by_place[place]  # unnamed axes in the same place are usually one size
        elif kind is AxisKind.BATCH:
            sizes[name] = recipe.batch or (1 if is_single else 2)
        elif kind is AxisKind.SIDE:
            sizes[name] = recipe.side or next(sides)
        elif kind is AxisKind.SAMPLES:
            sizes[name] = recipe.samples
        elif kind is AxisKind.PAST and recipe.past is not None:
            sizes[name] = recipe.past
        else:
            sizes[name] = recipe.size or next(primes)
        by_place.setdefault(place, sizes[name])
    return sizes


def _derived(
    analysis: Analysis,
    axes: list[FreeAxis],
    facts: Mapping[str, Fact],
    roles: Roles,
) -> dict[str, Dim]:
    """Returns a formula for each size that follows from other sizes.

    Either the size's name is a formula, as in `past + seq`, or it is the last axis of a mask, which
    covers the cache and the new tokens.
    """
    named = analysis.sizes
    plain = {name: dim for name, dim in named.items() if name.isidentifier()}
    derived = {
        axis.symbol.name: dim
        for axis in axes
        if axis.symbol.name not in plain and (dim := parse(axis.symbol.name, plain)) is not None
    }
    kinds, growing = roles.kinds, {cache.past for cache in roles.caches}
    cached = [name for name, kind in kinds.items() if kind is InputKind.CACHE]
    # Caches that grow come first: the size of a fixed window is not the length of the past.
    cached.sort(key=lambda name: name not in growing)
    masks = [name for name, kind in kinds.items() if kind.is_mask]
    caches = (t for name in cached if (t := tensor_of(facts[name])))
    others = (f for name, f in facts.items() if name not in cached and name not in masks)
    past = next((t.dims[-2] for t in caches if len(t.shape or ()) >= 3), None)
    tokens = next(
        (t.dims[1] for f in others if (t := tensor_of(f)) and len(t.shape or ()) >= 2), None
    )
    if past is not None and tokens is not None:
        elsewhere = {axis.symbol for axis in axes if axis.input not in masks}
        for axis in axes:
            if axis.symbol not in elsewhere and axis.position == axis.tensor.rank - 1:
                derived.setdefault(axis.symbol.name, past + tokens)
    known = {axis.symbol.name for axis in axes} - derived.keys()
    return {n: dim for n, dim in derived.items() if {s.name for s in symbols_of([dim])} <= known}
