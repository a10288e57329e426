"""Extends a stored tensor along an axis, if its elements show how it continues.

The tensor may repeat along the axis, count in integers, or be a triangular mask.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial

import numpy as np

from onnxdoctor.inference.axes import names_in
from onnxdoctor.lint.cures.sizes.example import Edit
from onnxdoctor.model import constants
from onnxdoctor.model.arrays import Array, dtype_of, from_array, is_uniform, to_array
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes, Builder
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, exact_quotient, symbol

# The shortest axis that can show a pattern; a smaller square is a triangle by chance.
MIN_PATTERN = 3
MAX_ELEMENTS = 1 << 24  # a larger tensor is not read

# Builds the tensor, given the name of the value that holds the new size.
Maker = Callable[[Builder, str], str]


def edits(
    node: Node, position: int, formulas: Sequence[Dim], batch: Container[str]
) -> Iterator[Edit]:
    def put(make: Maker, dim: Dim, node: Node, draft: Draft, axes: Axes) -> None:
        new = draft.before(node)
        draft.node(node).input[position] = make(new, new.size(dim, axes))

    stored = constants.named(node.graph, node.inputs[position])
    if stored is None or np.prod(stored.dims) > MAX_ELEMENTS:
        return
    table = to_array(stored, node.graph.model)
    for number, make in _patterns(table):
        yield from (Edit(node, {dim: number}, partial(put, make, dim)) for dim in formulas)
    # The first axis may hold several entries for each row of the batch, such as attention heads. If
    # every row has the same entries, they are repeated for each row.
    for dim in formulas:
        for rows in (symbol(size) for size in names_in([dim]) if size in batch):
            each = exact_quotient(dim, rows)
            if isinstance(each, int) and each > 1 and _has_period(table, each):
                make = partial(_repeated, table, 0, each)
                yield Edit(node, {dim: len(table)}, partial(put, make, rows))


def _has_period(table: Array, period: int) -> bool:
    if not table.ndim or not table.size or len(table) % period:
        return False
    return bool((table.reshape(-1, period, *table.shape[1:]) == table[:period]).all())


def _patterns(table: Array) -> Iterator[tuple[int, Maker]]:
    """Yields each pattern that the tensor follows, as its current size and a way to extend it."""
    if (triangle := _triangle(table)) is not None:
        yield table.shape[-1], partial(_triangular, table, triangle)
    for axis, size in sorted(enumerate(table.shape), key=lambda entry: entry[1] == 1):
        if size and (table == table.take([0], axis)).all():
            yield size, partial(_repeated, table, axis, 1)
        elif size and table.dtype.kind == "i":
            steps = np.diff(table, axis=axis)
            # Any two numbers have a constant step, so they count as a sequence only if it starts at
            # 0.
            if is_uniform(steps) and (steps.size > 1 or not table.flat[0]):
                yield size, partial(_counting, table, axis, int(steps.flat[0]))


def _stored(new: Builder, part: Array) -> str:
    """Builds a constant.

    A uniform one is expanded from a scalar, so that the scalar can be read as a formula too.
    """
    if part.size == 1 or not is_uniform(part):
        return new.op("Constant", value=from_array(part))
    return new.op("Expand", _stored(new, part.reshape(-1)[:1]), new.ints(*part.shape))


def _repeated(table: Array, axis: int, period: int, new: Builder, size: str) -> str:
    if period == 1 and is_uniform(table):
        sizes = [size if at == axis else new.ints(old) for at, old in enumerate(table.shape)]
        return new.op("Expand", _stored(new, table.reshape(-1)[:1]), new.join(sizes))
    times = [size if at == axis else new.ints(1) for at in range(table.ndim)]
    return new.op("Tile", _stored(new, table.take(range(period), axis)), new.join(times))


def _counting(table: Array, axis: int, step: int, new: Builder, size: str) -> str:
    steps = new.positions(size) if step == 1 else new.op("Mul", new.positions(size), new.ints(step))
    laid = new.reshape(steps, *(-1 if at == axis else 1 for at in range(table.ndim)))
    laid = laid if table.dtype == np.int64 else new.cast(laid, dtype_of(table))
    is_plain = table.size == table.shape[axis] and not table.flat[0]
    return laid if is_plain else new.op("Add", _stored(new, table.take([0], axis)), laid)


def _triangle(table: Array) -> int | None:
    """Recognises a triangular mask: a square with one value below the diagonal and another above.

    Returns 1 if the diagonal has the lower value, 0 if it has the upper, and None for no such mask.
    """
    side = table.shape[-1] if table.ndim > 1 else 0
    if side < MIN_PATTERN or table.size != side * side or table.shape[-2] != side:
        return None
    square = table.reshape(side, side)
    low, high = square[-1, 0], square[0, -1]
    for reach in (1, 0) if low != high else ():
        if (square == np.where(np.tri(side, k=reach - 1, dtype=bool), low, high)).all():
            return reach
    return None


def _triangular(table: Array, reach: int, new: Builder, size: str) -> str:
    columns = new.positions(size)
    rows = new.reshape(new.op("Add", columns, new.ints(reach)), *[1] * (table.ndim - 2), -1, 1)
    is_low = new.op("Less", columns, rows)
    corners = (float(table[..., row, column].item()) for row, column in ((-1, 0), (0, -1)))
    dtype = dtype_of(table)
    wide = "float64" if dtype == "float64" else "float32"  # runtimes have Where for few types
    chosen = new.op("Where", is_low, *(new.scalar(wide, corner) for corner in corners))
    return chosen if dtype == wide else new.cast(chosen, dtype)
