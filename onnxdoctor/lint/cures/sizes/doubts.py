"""Finds the numbers that may have come from the example's sizes, but that no edit can replace.

Each such doubt keeps a cure from being written, until known outputs at another size show that the
number is a constant.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterator
from itertools import islice
from math import inf

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import elements_in, names_in, scalar_in
from onnxdoctor.lint.cures.sizes import scalars
from onnxdoctor.lint.cures.sizes.cuts import axis_length, is_unrolled, numbers_at, sliced_lengths
from onnxdoctor.lint.cures.sizes.example import place_of, sizes_in
from onnxdoctor.lint.cures.sizes.extents import folded_operands
from onnxdoctor.lint.cures.sizes.formulas import MAX_OFFSET, Formulas, is_familiar
from onnxdoctor.lint.cures.sizes.tables import MIN_PATTERN
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import numbers
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import Dim, floordiv, render, upper

# Attributes that hold positions or counts on an axis. An attribute cannot be computed in the graph.
_PLACES = {"Slice": ("starts", "ends"), "Pad": ("pads",), "TopK": ("k",), "EyeLike": ("k",)}
# Attributes that hold numbers to compute with.
_AMOUNTS = {"Gemm": ("alpha", "beta"), "Clip": ("min", "max"), "ConstantOfShape": ("value",)}


def doubts(visit: Visit, formulas: Formulas, decided: Container[Hashable]) -> Iterator[str]:
    node = visit.node
    if visit.results and visit.results[0] and not is_constant(node):
        found = (*_places(visit, formulas), *_ends(visit, formulas), *_amounts(visit, formulas))
        for what, reason in (*found, *_tables(visit, formulas, decided)):
            yield f"{place_of(what, node)} {reason}"


def _may_be(formulas: list[Dim] | list[str]) -> str:
    return f"may be {' or '.join(f if isinstance(f, str) else render(f) for f in formulas)}"


def _shares(number: int, length: Dim, formulas: Formulas) -> list[Dim]:
    """Returns the fractions of a length that equal a window or a step of `number`.

    A 2 is so common that it counts only as the whole length or half of it.
    """
    parts = (1, 2) if number == 2 else (1, 2, 3, 4) if number > 2 else ()
    sizes = formulas.example.values_of(length)
    return [floordiv(length, k) for k in parts if any(size // k == number for size in sizes)]


def _places(visit: Visit, formulas: Formulas) -> Iterator[tuple[str, str]]:
    """Yields doubts about positions on an axis: attributes, pool windows, steps and indices."""
    node, shape = visit.node, sizes_in(next(iter(visit.operands), None))
    for name in _PLACES.get(node.op_type, ()):
        given = node.setting(name, ())
        for number in (
            abs(n) for n in ([given] if isinstance(given, int) else given) if abs(n) > 1
        ):
            if dims := [dim for length in shape for dim in formulas.position(number, length)]:
                yield f"the {number} in `{name}`", _may_be(dims)
    if node.op_type in ("AveragePool", "MaxPool", "LpPool"):
        windows, strides = node.setting("kernel_shape", ()), node.setting("strides", ())
        for length, window, stride in zip(shape[2:], windows, strides or windows, strict=False):
            dims = _shares(window, length, formulas) if window == stride else []
            near = formulas.position(window, length) if window > MIN_PATTERN else []
            if dims := [d for d in dict.fromkeys((*dims, *near)) if d != length]:
                yield f"the window {window}", _may_be(dims)
            # An adaptive pool is traced as a window that equals its stride, and the graph may not
            # show the length that it was computed from.
            unknown = () if formulas.example.values_of(length) else sorted(names_in([length]))
            if unknown and not dims and window == stride > 2:
                yield f"the window {window}", f"may be a formula of {quoted(unknown)}"
    if node.op_type == "Slice":
        lengths = sliced_lengths(visit)
        for at, step in numbers_at(visit, 4).items():
            if dims := _shares(abs(step), lengths.get(at, 0), formulas):
                yield f"the step {step}", _may_be(dims)
    if node.op_type.startswith(("Gather", "Scatter")) and len(visit.operands) > 1:
        index, is_traced = visit.operands[1], formulas.example.values_of(axis_length(visit, 0))
        is_fixed = index and not index.from_data and not isinstance(axis_length(visit, 0), int)
        if is_traced and is_fixed and all(isinstance(size, int) for size in sizes_in(index)):
            if node.op_type == "Gather" and scalar_in(index) is not None:
                if is_unrolled(visit):
                    yield "the index", "may be one round of a loop over the example's length"
            elif not elements_in(index) or {*numbers_at(visit, 1).values()} - {0, 1, -1}:
                yield "the indices", "may have been computed from the example's length"


def _ends(visit: Visit, formulas: Formulas) -> Iterator[tuple[str, str]]:
    """Yields doubts about a node that replaces a dynamic size by a fixed one.

    Nothing after such a node shows the example's size, so the fixed size may be any formula of it.
    """
    if visit.node.op_type in ("Expand", "Tile") and (data := visit.operands[0]):
        before = (
            dim for value in islice(data.ancestry(), scalars.NEARBY) for dim in sizes_in(value)
        )
        shape = sizes_in(visit.results[0])
        gone = names_in(before) - names_in(shape) - formulas.example.sizes.keys()
        for old, new in zip(sizes_in(data)[::-1], shape[::-1], strict=False):
            if gone and data.from_data and old == 1 and MAX_OFFSET < upper(new) < inf:
                yield f"the size {new}", f"may be a formula of {quoted(sorted(gone))}"
    if visit.node.op_type in ("Resize", "Slice", "TopK"):
        for old, new in zip(*map(sizes_in, (visit.operands[0], visit.results[0])), strict=False):
            unknown = names_in([old]) - formulas.example.sizes.keys()
            if unknown and upper(old) == inf and MAX_OFFSET < upper(new) < inf:
                yield f"the size {upper(new)}", f"may be a formula of {quoted(sorted(unknown))}"


def _amounts(visit: Visit, formulas: Formulas) -> Iterator[tuple[str, str]]:
    """Yields doubts about numbers to compute with, in attributes or of no familiar form."""
    node = visit.node
    for name in _AMOUNTS.get(node.op_type, ()):
        given = node.setting(name)
        held = numbers(given, node.graph.model) if isinstance(given, pb.TensorProto) else [given]
        for number in (n for n in held or () if isinstance(n, int | float) and 0 < abs(n) != 1):
            if found := [*map(str, scalars.readings(visit, number, formulas))]:
                yield f"the {name} {number:.6g}", _may_be(found)
    scales = visit.operands[2:3] if node.op_type == "Resize" else ()
    amounts = [(v, e) for v in scales if v for e in elements_in(v) if isinstance(e, float)]
    amounts += (
        (value, number)
        for _, value, number in scalars.operands(visit)
        if len(elements_in(value)) == 1 and not any(scalars.readings(visit, number, formulas))
    )
    for value, number in amounts if formulas.lengths else ():
        if isinstance(value.maker, Node) and not is_familiar(number):
            yield f"the number {number:.7g}", "was computed, perhaps from the example's sizes"


def _tables(
    visit: Visit, formulas: Formulas, decided: Container[Hashable]
) -> Iterator[tuple[str, str]]:
    """Yields doubts about folded constants that have an axis as long as one of the example's."""
    if elements_in(visit.results[0]):
        return
    for position, value in folded_operands(visit):
        for size in (size for size in sizes_in(value) if isinstance(size, int)):
            is_read = (visit.node.first_output, (position, "table", size)) in decided
            dims = [d for d in formulas.amount(size) if d in formulas.lengths]
            if dims and size >= MIN_PATTERN and not is_read:
                yield f"the length {size} in `{value.name}`", _may_be(dims)
