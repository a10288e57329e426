"""Chooses a size for each free dimension of the inputs."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from enum import Enum, auto
from itertools import chain, count
from types import MappingProxyType
from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import FreeAxis, free_axes, names_in, tensor_of
from onnxdoctor.inference.facts import Fact, product
from onnxdoctor.inference.roles import Roles
from onnxdoctor.model import dtypes
from onnxdoctor.runtime.inputs.recipes import Recipe
from onnxdoctor.runtime.inputs.solver import Solver
from onnxdoctor.symbolic import Dim, equal, evaluate, parse, render, symbols_of

_CACHE = re.compile(r"past|cache", re.IGNORECASE)
_MASK = re.compile(r"mask", re.IGNORECASE)
_AUDIO = re.compile(r"audio|wave|wav\b|speech|samples|signal|input_values", re.IGNORECASE)
SAMPLE_RATE_NAME = "^sr$|sampl.*rate"
BUDGET = 1 << 24  # elements in all the inputs, as far as their sizes are ours to choose
_PRIMES = (7, 5, 3, 11, 13, 17, 19, 23)
_IMAGE_STRIDE = 32  # by which most vision models shrink their input


class Meaning(Enum):
    BATCH = auto()
    PAST = auto()  # the length of a KV cache
    SIDE = auto()  # of an image
    SAMPLES = auto()
    OTHER = auto()


def _meaning(axis: FreeAxis, roles: Roles) -> Meaning:
    rank, label = axis.tensor.rank, axis.symbol.name
    is_float = axis.tensor.dtype in dtypes.FLOATS or axis.tensor.dtype == "uint8"
    if label in roles.promised_batch or "batch" in label.lower():
        return Meaning.BATCH
    has_rate = any(re.search(SAMPLE_RATE_NAME, name, re.IGNORECASE) for name in roles.inputs)
    is_audio = _AUDIO.search(f"{axis.input} {label}") or (has_rate and rank <= 2)
    if is_audio and is_float and axis.position == rank - 1:
        return Meaning.SAMPLES
    if label in roles.batch or (axis.position == 0 and rank > 1 and not roles.promised_batch):
        return Meaning.BATCH
    if label in roles.past or (_CACHE.search(axis.input) and axis.position == rank - 2):
        return Meaning.PAST
    is_image = is_float and rank == 4 and not re.search("seq|len", label)
    is_side = axis.position in ((1, 2) if axis.tensor.dims[-1] in (1, 3) else (2, 3))
    return Meaning.SIDE if is_image and is_side and not _MASK.search(axis.input) else Meaning.OTHER


class Sizes(NamedTuple):
    values: dict[str, int]  # by symbol
    reasons: dict[str, str]  # for those that were not simply preferred
    past: int = 0  # the positions that are in a KV cache already
    clashes: tuple[tuple[FreeAxis, FreeAxis], ...] = ()  # given axes of one name and two sizes
    meanings: Mapping[str, Meaning] = MappingProxyType({})


def choose_sizes(
    analysis: Analysis,
    roles: Roles,
    facts: Mapping[str, Fact],
    shapes: Mapping[str, tuple[int, ...]],
    recipe: Recipe,
    wanted: Mapping[str, int],
    held: Collection[str] = (),
) -> Sizes:
    """`facts` are those of the inputs, and `shapes` those of the ones that are given.

    Of the `wanted` sizes, those that are `held` are not moved to suit the model.
    """
    axes = list(free_axes(facts))
    meanings = {axis.symbol.name: _meaning(axis, roles) for axis in reversed(axes)}
    fixed = {a.symbol.name: shapes[a.input][a.position] for a in axes if a.input in shapes}
    preferred = (
        _affordable(_preferred(analysis, axes, meanings, recipe), facts) | {**wanted} | fixed
    )
    hints = _derived(analysis, axes, facts)
    derived = {name: dim for name, dim in hints.items() if name not in fixed}
    needs = [
        need for need in analysis.needs if {s.name for s in need.condition.symbols} <= {*preferred}
    ]
    conditions = [need.condition for need in needs]
    conditions += [equal(dim, fixed[name]) for name, dim in hints.items() if name in fixed]
    free = preferred.keys() - fixed.keys() - {*held}
    sizes, solved = Solver(conditions, free - derived.keys(), derived).solve(preferred)
    if derived and not solved:  # a label is only a hint
        unhinted, solved = Solver(conditions, free, {}).solve(sizes)
        sizes, derived = (unhinted, {}) if solved else (sizes, derived)
    reasons = dict.fromkeys(fixed, "as given")
    reasons |= {n: "to suit the model" for n in free if sizes[n] != preferred[n]}
    reasons |= {name: render(dim) for name, dim in derived.items() if render(dim) != name}
    past = next((sizes[a.symbol.name] for a in axes if meanings[a.symbol.name] is Meaning.PAST), 0)
    last = {axis.symbol.name: axis for axis in axes if axis.input in shapes}
    given = (a for a in axes if a.input in shapes)
    clashes = (
        (a, last[a.symbol.name])
        for a in given
        if shapes[a.input][a.position] != fixed[a.symbol.name]
    )
    return Sizes(sizes, reasons, past, tuple(clashes), meanings)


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
    analysis: Analysis, axes: list[FreeAxis], meanings: Mapping[str, Meaning], recipe: Recipe
) -> dict[str, int]:
    """Above 1 and distinct, since equal sizes and sizes of 1 hide faults."""
    primes = chain(_PRIMES, count(_PRIMES[-1] + 1))
    sides = count(2 * _IMAGE_STRIDE, _IMAGE_STRIDE)
    # This operator takes several tokens after a cache for one sequence only.
    is_single = any(node.op_type == "GroupQueryAttention" for node in analysis.model.operators)
    sizes: dict[str, int] = {}
    by_place: dict[tuple[Meaning, int, int], int] = {}
    for axis in axes:
        name = axis.symbol.name
        meaning = meanings[name]
        if name in sizes:
            continue
        place = (meaning, axis.tensor.rank, axis.position)
        if not axis.is_named and place in by_place:
            sizes[name] = by_place[place]  # unnamed sizes in like places are mostly one size
        elif meaning is Meaning.BATCH:
            sizes[name] = recipe.batch or (1 if is_single else 2)
        elif meaning is Meaning.SIDE:
            sizes[name] = recipe.side or next(sides)
        elif meaning is Meaning.SAMPLES:
            sizes[name] = recipe.samples
        elif meaning is Meaning.PAST and recipe.past is not None:
            sizes[name] = recipe.past
        else:
            sizes[name] = recipe.size or next(primes)
        by_place.setdefault(place, sizes[name])
    return sizes


def _derived(analysis: Analysis, axes: list[FreeAxis], facts: Mapping[str, Fact]) -> dict[str, Dim]:
    """The sizes that follow from others: by their label, or as a mask covers cache and tokens."""
    named = analysis.sizes
    plain = {name: dim for name, dim in named.items() if name.isidentifier()}
    derived = {
        axis.symbol.name: dim
        for axis in axes
        if axis.symbol.name not in plain and (dim := parse(axis.symbol.name, plain)) is not None
    }
    caches = (t for name, f in facts.items() if _CACHE.search(name) and (t := tensor_of(f)))
    others = (f for name, f in facts.items() if not (_CACHE.search(name) or _MASK.search(name)))
    past = next((t.dims[-2] for t in caches if len(t.shape or ()) >= 3), None)
    tokens = next(
        (t.dims[1] for f in others if (t := tensor_of(f)) and len(t.shape or ()) >= 2), None
    )
    if past is not None and tokens is not None:
        elsewhere = {axis.symbol for axis in axes if not _MASK.search(axis.input)}
        for axis in axes:
            if axis.symbol not in elsewhere and axis.position == axis.tensor.rank - 1:
                derived.setdefault(axis.symbol.name, past + tokens)
    known = {axis.symbol.name for axis in axes} - derived.keys()
    return {n: dim for n, dim in derived.items() if {s.name for s in symbols_of([dim])} <= known}
