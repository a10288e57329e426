"""Finds the numbers by which a node cuts, pads or pools an axis, and their possible formulas.

These numbers, called cuts, decide the sizes of everything after the node.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import elements_in, scalar_in
from onnxdoctor.lint.cures.sizes.example import Edit, sizes_in
from onnxdoctor.lint.cures.sizes.formulas import Formulas
from onnxdoctor.lint.cures.sizes.numbers import OPEN_END, put_elements
from onnxdoctor.lint.cures.sizes.sites import Site, options
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, Expr, ceildiv, render

MIN_UNROLLED = 3  # so many Gathers of consecutive positions are taken for an unrolled loop
# An axis may be padded to a multiple of one of these.
_MULTIPLES = (2, 3, 4, 5, 7, 8, 16, 32, 64, 128)
_REDUCTIONS = {"AveragePool": "ReduceMean", "MaxPool": "ReduceMax"}
_AXES_AS_INPUT_SINCE = 18


def sites(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    find = _FINDERS.get(visit.node.op_type)
    if find and not visit.node.domain and visit.operands and sizes_in(visit.operands[0]):
        # A node whose input and result have known elements computes with a shape, not with data.
        is_arithmetic = elements_in(visit.operands[0]) and elements_in(visit.results[0])
        yield from () if is_arithmetic else find(visit, formulas)


def numbers_at(visit: Visit, position: int) -> dict[int, int]:
    """Returns the known integers of a node's input, by index. Open ends of a Slice are left out."""
    elements = elements_in(visit.operands[position]) if position < len(visit.operands) else ()
    return {at: e for at, e in enumerate(elements) if isinstance(e, int) and abs(e) < OPEN_END}


def site_at(
    visit: Visit, slot: tuple[int, int], role: str, dims: list[Dim], end: Dim | None = None
) -> Site:
    """Returns the site for one element of a node's input, with the formulas `dims` as options.

    `slot` is the input's position and the element's index. `end` is the length of the axis, if an
    index may be written as counted from its end.
    """
    position, at = slot
    operand = visit.operands[position]
    assert operand is not None
    elements, number = elements_in(operand), numbers_at(visit, position)[at]

    def put(dim: Dim) -> partial[None]:
        if end is not None and number > 0 and isinstance(back := dim - end, int):
            dim = back if back < 0 else OPEN_END
        return partial(put_elements, position, elements, {at: dim}, fact=operand.fact)

    return Site(visit.node, slot, f"the {role} {number}", options(visit.node, number, dims, put))


def sliced_lengths(visit: Visit) -> dict[int, Dim]:
    """Returns the length of the axis that each element of a Slice's starts and ends applies to."""
    shape, count = sizes_in(visit.operands[0]), len(elements_in([*visit.operands, None][1]))
    has_axes = len(visit.operands) > 3 and visit.operands[3]
    axes = numbers_at(visit, 3) if has_axes else dict(enumerate(range(count)))
    return {at: shape[axis] for at, axis in axes.items() if -len(shape) <= axis < len(shape)}


def _slices(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    lengths = sliced_lengths(visit)
    for position, role in ((1, "start"), (2, "end")):
        for at, number in numbers_at(visit, position).items():
            if isinstance(length := lengths.get(at), Expr):
                dims = formulas.position(abs(number), length)
                kin = visit.node.inputs[0], numbers_at(visit, 3).get(at, at), number
                yield site_at(visit, (position, at), role, dims, length)._replace(kin=kin)


def axis_length(visit: Visit, default: int) -> Dim:
    shape, axis = sizes_in(visit.operands[0]), visit.node.setting("axis", default)
    return shape[axis] if isinstance(axis, int) and -len(shape) <= axis < len(shape) else 0


def is_unrolled(visit: Visit) -> bool:
    """Returns whether Gathers read this node's input at 0, 1, 2, ..., as a traced loop does."""
    node, index = visit.node, scalar_in(visit.operands[-1])
    readers = (n for n, at in node.graph.readers.get(node.inputs[0], ()) if not at)
    alike = (n for n in readers if n.op_type == "Gather" and n.attributes == node.attributes)
    taken = {scalar_in(visit.scope.lookup(n.inputs[-1])) for n in alike}
    return index in taken and any(
        taken >= {*range(first, first + MIN_UNROLLED)} for first in (0, 1)
    )


def _gathers(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    length, index = axis_length(visit, 0), numbers_at(visit, 1)
    if len(elements_in(visit.operands[-1])) == len(index) == 1 and not is_unrolled(visit):
        sizes = formulas.example.values_of(length)
        is_an_end = abs(index[0]) == 1 and not {2, 3} & {*sizes}
        dims = [] if is_an_end else formulas.position(abs(index[0]), length)
        inside = [dim for dim in dims if not (isinstance(back := dim - length, int) and back >= 0)]
        yield site_at(visit, (1, 0), "index", inside if index[0] > 0 else dims, length)


def _splits(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    """Yields a site for each part of a Split but the last, which is whatever the others leave."""
    length, parts = axis_length(visit, 0), numbers_at(visit, 1)
    for at, number in parts.items() if formulas.example.values_of(length) else ():
        if at < len(visit.node.outputs) - 1:
            yield site_at(visit, (1, at), "part of", formulas.position(number, length))


def _top(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    for at, number in numbers_at(visit, 1).items():
        yield site_at(visit, (1, at), "count", formulas.position(number, axis_length(visit, -1)))


def _pads(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    shape = sizes_in(visit.operands[0])
    axes = [*numbers_at(visit, 3).values()] or [*range(len(shape))]
    for at, number in numbers_at(visit, 1).items():
        axis = axes[at % len(axes)]
        length = shape[axis] if -len(shape) <= axis < len(shape) else 0
        dims = formulas.position(abs(number), length) if abs(number) > 1 else []
        dims = dims if isinstance(length, Expr) else formulas.amount(abs(number))
        site = site_at(visit, (1, at), "padding", dims)
        # Padding up to a multiple or to a fixed length shrinks as the axis grows, so it cannot
        # reveal the example's length. It is offered only for a length that is already known.
        is_alone = at >= len(axes) and not numbers_at(visit, 1).get(at - len(axes))
        for size in formulas.example.values_of(length) if number > 0 and is_alone else ():
            fills = [ceildiv(length, k) * k - length for k in _MULTIPLES if -size % k == number]
            fills += [size + number - length] if number > 1 else []
            more = site_at(visit, (1, at), "padding", fills).options.items()
            more_options = {text: edit._replace(traced={length: size}) for text, edit in more}
            site = site._replace(options={**site.options, **more_options})
        yield site


def _pools(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    """Yields a site for a window as long as its axes, which may stand for global pooling."""
    node, lengths = visit.node, sizes_in(visit.operands[0])[2:]
    window = [*node.setting("kernel_shape", ())]
    is_plain = not any(node.setting("pads", ())) and node.setting("auto_pad", "NOTSET") == "NOTSET"
    whole = {
        axis: (length, size)
        for axis, (length, size) in enumerate(zip(lengths, window, strict=False), 2)
        if size > 1 or size in formulas.example.values_of(length)
    }
    traced = dict(whole.values())
    is_whole = all(
        length == size or length in formulas.position(size, length)
        for length, size in whole.values()
    )
    if is_plain and is_whole and len(node.outputs) == 1 and max(window, default=0) > 1:
        traced = {length: size for length, size in traced.items() if isinstance(length, Expr)}
        if traced:
            edit = Edit(node, traced, partial(_reduce, [*whole]))
            text = ", ".join(render(length) for length, _ in whole.values())
            yield Site(node, "window", f"the window {window}", {f"[{text}]": edit})


def _reduce(axes: list[int], node: Node, draft: Draft, _: Axes) -> None:
    new, op_type = draft.instead_of(node), _REDUCTIONS[node.op_type]
    if new.opset < _AXES_AS_INPUT_SINCE:
        new.op(op_type, node.inputs[0], into=node.outputs[0], axes=axes)
    else:
        new.op(op_type, node.inputs[0], new.ints(*axes), into=node.outputs[0])


_FINDERS = {
    "Slice": _slices,
    "Gather": _gathers,
    "Split": _splits,
    "TopK": _top,
    "Pad": _pads,
    "AveragePool": _pools,
    "MaxPool": _pools,
}
