"""Extends a stored tensor along an axis, where its own elements show how it goes on."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures.example import Edit
from onnxdoctor.model import constants
from onnxdoctor.model.arrays import Array, dtype_of, to_array
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes, Builder
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim

MIN_PATTERN = 3  # positions, below which anything counts or is a triangle
MAX_ELEMENTS = 1 << 24

Maker = Callable[[Builder, str], str]  # from the new size, to the tensor


def edits(node: Node, position: int, value: Value, formulas: Sequence[Dim]) -> Iterator[Edit]:
    def put(make: Maker, dim: Dim, node: Node, draft: Draft, axes: Axes) -> None:
        new = draft.before(node)
        draft.node(node).input[position] = make(new, new.size(dim, axes))

    stored = constants.named(node.graph, node.inputs[position])
    if stored is not None and np.prod(stored.dims) <= MAX_ELEMENTS:
        for number, make in _patterns(to_array(stored, node.graph.model), node.inputs[position]):
            yield from (Edit(node, {dim: number}, partial(put, make, dim)) for dim in formulas)


def _patterns(table: Array, name: str) -> Iterator[tuple[int, Maker]]:
    """Each with the size that it has now."""
    if (triangle := _triangle(table)) is not None:
        yield table.shape[-1], partial(_triangular, table, triangle)
    for axis, size in sorted(enumerate(table.shape), key=lambda entry: entry[1] == 1):
        if size and (table == table.take([0], axis)).all():
            yield size, partial(_repeated, name, table.ndim, axis)
        elif (
            size >= MIN_PATTERN
            and table.dtype.kind in "iu"
            and np.array_equal(table.ravel(), range(size))
        ):
            yield size, partial(_counting, table)


def _repeated(name: str, rank: int, axis: int, new: Builder, size: str) -> str:
    times = [size if at == axis else new.ints(1) for at in range(rank)]
    return new.op("Tile", new.take(name, 0, axis=axis), new.join(times))


def _positions(new: Builder, size: str) -> str:
    return new.op("Range", new.scalar("int64", 0), new.reshape(size), new.scalar("int64", 1))


def _counting(table: Array, new: Builder, size: str) -> str:
    shape = [1 if length == 1 else -1 for length in table.shape]
    return new.cast(new.reshape(_positions(new, size), *shape), dtype_of(table))


def _triangle(table: Array) -> int | None:
    """For a square of two values, 1 if the diagonal goes with the lower part, and else 0."""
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
    columns = _positions(new, size)
    rows = new.reshape(new.op("Add", columns, new.ints(reach)), *[1] * (table.ndim - 2), -1, 1)
    is_low = new.op("Less", columns, rows)
    corners = (float(table[..., row, column].item()) for row, column in ((-1, 0), (0, -1)))
    dtype = dtype_of(table)
    wide = "float64" if dtype == "float64" else "float32"  # runtimes have Where for few types
    chosen = new.op("Where", is_low, *(new.scalar(wide, corner) for corner in corners))
    return chosen if dtype == wide else new.cast(chosen, dtype)
