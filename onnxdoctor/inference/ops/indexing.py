"""Operators that pick or place elements by index, or by their values."""

from __future__ import annotations

from onnxdoctor.inference import elements
from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Shape, Tensor, UndecidedError, is_small, shaped
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.axis import AXIS
from onnxdoctor.inference.rules.shapes.index_shape import INDEX_SHAPE
from onnxdoctor.inference.rules.shapes.shape_operand import SHAPE_OPERAND
from onnxdoctor.inference.traits import FILTERS, MOVES, SIZED_BY_VALUES, Traits
from onnxdoctor.symbolic import Dim, at_least, equal, is_equal


def _check_indices(node: Call, indices: Tensor, size: Dim) -> None:
    node.within(indices, -size, size - 1)


@op("Gather", thorough=True, traits=MOVES)
def gather(node: Call, data: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    axis = node.axis(axis, data.rank, data)
    size = data.dims[axis]
    _check_indices(node, indices, size)
    shape = (*data.dims[:axis], *indices.dims, *data.dims[axis + 1 :])
    if isinstance(size, int) and indices.known_ints is not None:
        return elements.take(data, {axis: [index % size for index in indices.ints]}, shape)
    return shaped(*shape)


def _check_elementwise(node: Call, data: Tensor, indices: Tensor, axis: int) -> None:
    axis = node.axis(axis, data.rank, data)
    node.rank(indices, data.rank)
    empty = node.empty(indices.dims)
    for other, (have, limit) in enumerate(zip(indices.dims, data.dims, strict=True)):
        fits = at_least(limit, have)
        if other != axis and not node.require(fits, *empty if fits.options else ()):
            raise node.fault(
                INDEX_SHAPE,
                f"`indices` has {show(have)} entries on axis {other}, "
                f"but `data` only {show(limit)}",
                f"on every axis but {axis}, `indices` can be no larger than `data`",
                (data, [other]),
                (indices, [other]),
            )
    _check_indices(node, indices, data.dims[axis])


@op("GatherElements", traits=MOVES)
def gather_elements(node: Call, data: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    _check_elementwise(node, data, indices, axis)
    return shaped(*indices.dims)


@op("ScatterElements", "Scatter", traits=Traits(moves=(0, 2)))
def scatter_elements(
    node: Call, data: Tensor, indices: Tensor, updates: Tensor, *, axis: int
) -> Tensor:
    node.expect(INDEX_SHAPE, updates, "one update per index", *indices.dims)
    _check_elementwise(node, data, indices, axis)
    return shaped(*data.dims)


def _slices(node: Call, data: Tensor, indices: Tensor, batch: int) -> list[Dim]:
    """The shape of what index tuples pick out of `data`."""
    node.rank(data, least=batch + 1)
    node.rank(indices, least=batch + 1)
    depth = indices.dims[-1]
    if not isinstance(depth, int):
        raise UndecidedError
    if depth > data.rank - batch or (depth == 0 and node.op_type == "GatherND"):
        raise node.fault(
            INDEX_SHAPE,
            f"each index has {depth} coordinates, but `data` has {data.rank - batch} axes to index",
            "the last axis of `indices` holds the coordinates of one entry",
            (indices, [-1]),
        )
    for axis in range(batch):
        ours, theirs = data.dims[axis], indices.dims[axis]
        if is_equal(ours, theirs) is False and node.divide(theirs, ours) is not None:
            message = f"`indices` has a multiple of the size of `data` on the batch axis {axis}"
            node.tolerate(message, "Expand `data` first", (data, [axis]), (indices, [axis]))
        elif not node.require(equal(ours, theirs), equal(ours, 1)):
            raise node.fault(
                INDEX_SHAPE,
                f"`data` and `indices` differ on the batch axis {axis}",
                f"their first {batch} sizes must agree",
                (data, [axis]),
                (indices, [axis]),
            )
    for offset in range(depth) if indices.elements is not None or depth == 1 else ():
        column = (
            indices
            if depth == 1
            else elements.take(indices, {indices.rank - 1: [offset]}, (*indices.dims[:-1], 1))
        )
        size = data.dims[batch + offset]
        node.within(column, -size, size - 1, source=indices)
    return [*indices.dims[:-1], *data.dims[batch + depth :]]


@op("GatherND", thorough=True, traits=MOVES)
def gather_nd(node: Call, data: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    if batch_dims < 0:
        raise node.fault(ATTRIBUTE_VALUE, f"`batch_dims` is {batch_dims}", "use 0 or more")
    return shaped(*_slices(node, data, indices, batch_dims))


@op("ScatterND", traits=Traits(moves=(0, 2)))
def scatter_nd(node: Call, data: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    node.expect(
        INDEX_SHAPE, updates, "one slice of `data` per index", *_slices(node, data, indices, 0)
    )
    return shaped(*data.dims)


@op("TensorScatter")
def tensor_scatter(
    node: Call, cache: Tensor, update: Tensor, at: Tensor | None, *, axis: int
) -> Tensor:
    axis = node.axis(axis, cache.rank, cache)
    if axis == 0:
        raise node.fault(
            AXIS, "axis 0 is the batch, and cannot be the sequence", "use a later axis"
        )
    pattern = [None if index == axis else dim for index, dim in enumerate(cache.dims)]
    written = node.expect(INDEX_SHAPE, update, "the cache's shape on the other axes", *pattern)[
        axis
    ]
    node.expect(INDEX_SHAPE, at, "one position per batch entry", cache.dims[0])
    if not node.require(at_least(cache.dims[axis], written)):
        raise node.fault(
            INDEX_SHAPE,
            f"cannot write {show(written)} positions into a cache of {show(cache.dims[axis])}",
            "enlarge the cache",
            (cache, [axis]),
            (update, [axis]),
        )
    if node.attributes.get("mode", "linear") == "linear":
        node.within(at, 0, cache.dims[axis] - written, "position")
    return shaped(*cache.dims)


@op("TopK", thorough=True, traits=Traits((0,), chooses=True))
def top_k(node: Call, x: Tensor, k: Tensor, *, axis: int) -> list[Tensor]:
    if node.version >= 10:
        node.expect(SHAPE_OPERAND, k, "the count in a vector of one", 1)
    axis = node.axis(axis, x.rank, x)
    size = x.dims[axis]
    count = node.size_from(k, size) if k.scalar is None else node.size(k.scalar, k)
    if k.scalar is not None and not node.require(at_least(size, count)):
        raise node.fault(
            SHAPE_OPERAND,
            f"cannot take the top {show(count)} of {show(size)} entries",
            f"use a k of at most {show(size)}",
            (x, [axis]),
        )
    return [shaped(*x.dims[:axis], count, *x.dims[axis + 1 :])] * 2


def _true_count(node: Call, mask: Tensor, limit: Dim | None) -> Dim:
    values = [value for value in mask.elements or () if isinstance(value, int | float)]
    if mask.elements is not None and len(values) == len(mask.elements):
        return sum(map(bool, values))
    if mask.shape is not None and mask.span in ((0, 0), (1, 1)):
        return mask.size if mask.span == (1, 1) else 0
    return node.count_in(mask, limit)


@op("NonZero", thorough=True, traits=FILTERS)
def non_zero(node: Call, x: Tensor) -> Tensor:
    count = _true_count(node, x, None if x.shape is None else x.size)
    # onnxruntime treats a scalar as a vector of one here, and the specification does not.
    shape = (x.rank if x.shape else node.lost("runtimes disagree on a scalar"), count)
    if x.shape and x.rank == 1 and x.known_ints is not None and is_small(shape):
        return Tensor(None, shape, tuple(i for i, value in enumerate(x.ints) if value))
    return shaped(*shape)


@op("Compress", traits=FILTERS._replace(moves=(0,)))
def compress(node: Call, data: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    (length,) = node.unpack(condition, 1)
    before: Shape = ()
    after: Shape = ()
    whole = None if data.shape is None else data.size
    if axis is not None:
        axis = node.axis(axis, data.rank, data)
        before, whole, after = data.dims[:axis], data.dims[axis], data.dims[axis + 1 :]
    covered = whole is not None and node.proves(at_least(whole, length))
    count = (
        _true_count(node, condition, length)
        if covered
        else node.data_size("it counts what the condition keeps", high=length)
    )
    return shaped(*before, count, *after)


@op("Unique", traits=SIZED_BY_VALUES)
def unique(node: Call, x: Tensor, *, axis: int | None = None) -> list[Tensor]:
    if axis is not None:
        axis = node.axis(axis, x.rank, x)
    total = node.lost() if x.shape is None else x.size if axis is None else x.dims[axis]
    count = node.data_size("it counts the distinct values", high=total)
    values = shaped(count) if axis is None else shaped(*x.dims[:axis], count, *x.dims[axis + 1 :])
    return [values, shaped(count), shaped(total), shaped(count)]
