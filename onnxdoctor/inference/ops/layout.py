"""Operators that rearrange or repeat a tensor's elements."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference import elements
from onnxdoctor.inference.call import Call, first_repeat
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor, UndecidedError, is_small, product, shaped
from onnxdoctor.inference.ops.generators import MAX_RANK, entries
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.axis import AXIS
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.rules.shapes.shape_operand import SHAPE_OPERAND
from onnxdoctor.inference.rules.shapes.transpose_perm import TRANSPOSE_PERM
from onnxdoctor.inference.traits import MOVES, VIEWS, Traits
from onnxdoctor.support.wording import plural
from onnxdoctor.symbolic import is_equal


def as_vector(node: Call, operand: Tensor) -> None:
    """Require rank 1, for the operands where onnxruntime also takes a scalar."""
    if operand.shape == ():
        node.tolerate(f"{node.name(operand)} is a scalar, not a vector", "give it the shape [1]")
    else:
        node.rank(operand, 1)


@op("Transpose", thorough=True, traits=MOVES)
def transpose(node: Call, data: Tensor, *, perm: Sequence[int] | None = None) -> Tensor:
    if perm is None:
        return elements.transpose(data, range(data.rank)[::-1])
    rank = len(perm) if data.shape is None else data.rank
    problem = None
    if (twice := first_repeat(perm)) is not None:
        problem = f"names axis {twice} twice"
    elif len(perm) != rank:
        problem = f"has {plural(len(perm), 'axis', 'axes')}, but the input has {rank}"
    elif stray := [axis for axis in perm if not 0 <= axis < rank]:
        problem = f"names axis {stray[0]}, which is out of range"
    if problem:
        missing = [axis for axis in range(rank) if axis not in perm]
        raise node.fault(
            TRANSPOSE_PERM,
            f"`perm` {list(perm)} {problem}",
            f"list each axis from 0 to {rank - 1} exactly once"
            + (f"; {missing[0]} is missing" if len(missing) == 1 else ""),
            (data, missing or range(rank)),
        )
    return elements.transpose(data._replace(shape=node.unpack(data, rank)), perm)


@op("Flatten", thorough=True, traits=VIEWS)
def flatten(node: Call, data: Tensor, *, axis: int) -> Tensor:
    if data.shape is None:
        return shaped(1 if axis == 0 else node.lost(), node.lost())
    axis = node.axis(axis, data.rank, data, edge=True)
    return data.reshaped([product(data.shape[:axis]), product(data.shape[axis:])])


def _unknown_sizes(node: Call, axes: Tensor, rank: int) -> Tensor:
    if not 0 <= rank <= MAX_RANK:
        raise UndecidedError
    return shaped(*(node.size_from(axes) for _ in range(rank)))


def _count(operand: Tensor) -> int:
    if not isinstance(count := operand.size, int):
        raise UndecidedError
    return count


@op("Squeeze", thorough=True, traits=VIEWS)
def squeeze(node: Call, data: Tensor, axes: Tensor | None) -> Tensor:
    if axes is None or axes.elements == ():
        ones = [is_equal(dim, 1) for dim in data.dims]
        # Runtimes disagree on whether an empty list means every axis or none.
        if None in ones or (axes and any(ones)):
            node.settled = True
            return node.unknown_rank("without `axes`, it drops whichever sizes turn out to be 1")
        return data.reshaped(dim for dim, one in zip(data.dims, ones, strict=True) if not one)
    as_vector(node, axes)
    if axes.known_ints is None:
        return _unknown_sizes(node, axes, data.rank - _count(axes))
    dropped = [node.axis(axis, data.rank, data) for axis in axes.ints]  # which may repeat
    dims = data.dims
    for axis in dropped:
        if node.same(dims[axis], 1) is None:
            raise node.fault(
                AXIS,
                f"cannot squeeze axis {axis}, whose size is {show(dims[axis])}",
                "Squeeze removes only axes of size 1; to pick one entry, use Gather",
                (data, [axis]),
            )
    return data.reshaped(dim for axis, dim in enumerate(dims) if axis not in dropped)


@op("Unsqueeze", thorough=True, traits=VIEWS)
def unsqueeze(node: Call, data: Tensor, axes: Tensor) -> Tensor:
    as_vector(node, axes)
    if axes.known_ints is None:
        return _unknown_sizes(node, axes, data.rank + _count(axes))
    added = node.axes(axes.ints, None if data.shape is None else data.rank + len(axes.ints))
    dims = list(data.dims)
    for axis in sorted(added):
        dims.insert(axis, 1)
    return data.reshaped(dims)


@op("Expand", thorough=True, traits=Traits((0,), fills=True))
def expand(node: Call, data: Tensor, shape: Tensor) -> Tensor:
    as_vector(node, shape)
    hint = "Expand has no -1: write 1 to keep a size as it is"
    wanted = [
        node.size(dim, shape, hint) for dim in (entries(node, shape) if shape.dims else shape.sizes)
    ]
    result = node.broadcast(data, shaped(*wanted))
    return Tensor(None, result, elements.expand(data, result), data.extremes)


@op("Tile", since=6, thorough=True, traits=MOVES)
def tile(node: Call, data: Tensor, repeats: Tensor) -> Tensor:
    node.expect(
        SHAPE_OPERAND, repeats, "one count per axis", None if data.shape is None else data.rank
    )
    if repeats.elements is None and data.shape is not None:
        return _unknown_sizes(node, repeats, data.rank)
    counts = [node.size(count, repeats) for count in entries(node, repeats)]
    dims = node.unpack(data, len(counts))
    shape = tuple(dim * count for dim, count in zip(dims, counts, strict=True))
    if data.elements is None or not is_small(shape):
        return Tensor(None, shape, span=data.extremes)
    pairs = zip(elements.numbers(dims), elements.numbers(shape), strict=True)
    picks = {axis: [i % size for i in range(total)] for axis, (size, total) in enumerate(pairs)}
    return elements.take(data, dict(picks), shape)


@op("Tile", traits=MOVES)
def tile_along_one_axis(node: Call, data: Tensor, tiles: Tensor, _axis: Tensor) -> Tensor:
    return _unknown_sizes(node, tiles, data.rank)


@op("DepthToSpace", "SpaceToDepth", traits=MOVES)
def shuffle_blocks(node: Call, x: Tensor, *, blocksize: int) -> Tensor:
    node.positive(blocksize=blocksize)
    dims = list(node.unpack(x, 4))
    area = blocksize**2
    to_space = node.op_type == "DepthToSpace"
    for axis, factor in {1: area, 2: blocksize, 3: blocksize}.items():
        size = node.divide(dims[axis], factor) if to_space == (axis == 1) else dims[axis] * factor
        if size is None:
            raise node.fault(
                OPERAND_SHAPE,
                f"axis {axis} has size {show(dims[axis])}, which is not a multiple of {factor}",
                f"correct `blocksize`, which is {blocksize}, or pad the input",
                (x, [axis]),
            )
        dims[axis] = size
    return shaped(*dims)


@op("Trilu", thorough=True, traits=MOVES)
def trilu(node: Call, x: Tensor, k: Tensor | None) -> Tensor:
    node.rank(x, least=2)
    node.single(k)
    return Tensor(None, x.shape)


@op("ReverseSequence", traits=MOVES)
def reverse_sequence(
    node: Call, x: Tensor, lengths: Tensor, *, batch_axis: int, time_axis: int
) -> Tensor:
    if {batch_axis, time_axis} != {0, 1}:
        raise node.fault(
            AXIS,
            f"`batch_axis` is {batch_axis} and `time_axis` is {time_axis}",
            "one must be 0 and the other 1",
        )
    node.rank(x, least=2)
    node.expect(OPERAND_SHAPE, lengths, "one length per batch entry", x.dims[batch_axis])
    node.within(lengths, 0, x.dims[time_axis], "length")
    return Tensor(None, x.shape)
