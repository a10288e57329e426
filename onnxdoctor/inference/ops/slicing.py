"""Operators that cut tensors apart, join them or pad them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, takewhile, zip_longest

from onnxdoctor.inference import elements
from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show, show_all
from onnxdoctor.inference.facts import Tensor, UndecidedError, shaped
from onnxdoctor.inference.ops.generators import entries
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.concat import CONCAT
from onnxdoctor.inference.rules.shapes.shape_operand import SHAPE_OPERAND
from onnxdoctor.inference.rules.shapes.slice import SLICE
from onnxdoctor.inference.rules.shapes.split import SPLIT
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.inference.traits import MERGES, MOVES, Traits
from onnxdoctor.symbolic import (
    Dim,
    at_least,
    ceildiv,
    equal,
    is_nonnegative,
    maximum,
    minimum,
    select,
    step,
    total,
)

ENDLESS = 2**31 - 1  # exporters write the largest int32 or int64 for "to the end"


@op("Slice", "DynamicSlice", thorough=True, traits=Traits((0,), reads_neighbours=True))
def slice_(
    node: Call,
    data: Tensor,
    starts: Tensor,
    ends: Tensor,
    axes: Tensor | None,
    steps: Tensor | None,
) -> Tensor:
    (count,) = node.expect(SLICE, starts, "a vector of starts", None)
    for operand in (ends, axes, steps):
        (count,) = node.expect(SLICE, operand, "one entry for each start", count) or (count,)
    if steps and 0 in (steps.elements or ()):
        raise node.fault(SLICE, "a step of Slice is 0", "use 1 to take every element", (steps, [0]))
    if axes and axes.known_ints:
        node.axes(axes.ints, None)
    dims = list(data.dims)
    try:
        firsts, lasts = entries(node, starts), entries(node, ends)
        strides = steps.sizes if steps else (1,) * len(firsts)
        chosen = node.axes(axes.ints if axes else range(len(firsts)), data.rank, data)
    except UndecidedError:
        moved = node.axes(axes.ints, data.rank) if axes and axes.known_ints else range(data.rank)
        return shaped(
            *(node.size_from(axes or ends, d) if i in moved else d for i, d in enumerate(dims))
        )
    picks: dict[int, Sequence[int]] = {}
    for axis, first, last, stride in zip(chosen, firsts, lasts, strides, strict=True):
        size = dims[axis]
        length = _length(node, size, first, last, stride)
        dims[axis] = (
            node.size_from(starts if is_raw(first) else ends, size) if length is None else length
        )
        if (
            isinstance(size, int)
            and isinstance(first, int)
            and isinstance(stride, int)
            and isinstance(length, int)
        ):
            begin = first + size if first < 0 else first
            begin = max(0, min(begin, size - 1 if stride < 0 else size))
            picks[axis] = range(begin, begin + length * stride, stride)
    return elements.take(data, picks, tuple(dims)) if len(picks) == len(chosen) else shaped(*dims)


def _length(node: Call, size: Dim, start: Dim, end: Dim, stride: Dim) -> Dim | None:
    if not isinstance(stride, int) or is_raw(start) or is_raw(end):
        return None
    if stride > 0:
        lows, highs = _limits(node, start, size, 0, None), _limits(node, end, size, None, size)
        # The nearest end less the farthest start, said as one minimum so that terms cancel.
        reach = minimum(*(high - low for high in highs for low in lows))
        return ceildiv(maximum(0, reach), stride)
    if isinstance(end, int) and end >= ENDLESS:
        return None  # onnxruntime runs to the front here, and the specification takes nothing
    first = minimum(size - 1, maximum(*_limits(node, start, size, 0, None)))
    last = maximum(*_limits(node, end, size, -1, None))
    return ceildiv(maximum(0, first - last), -stride)


def _limits(node: Call, index: Dim, size: Dim, floor: int | None, top: Dim | None) -> list[Dim]:
    """The index counted from the front, and whichever of `floor` and `top` may clamp it."""
    if isinstance(index, int) and abs(index) >= ENDLESS:
        return [size if index > 0 else floor or 0]
    sign = is_nonnegative(index)
    if sign is None:
        position = select(step(index), index, index + size)
    else:
        position = index if sign else index + size
    limits = [position]
    if floor is not None and not sign:
        limits.append(floor)
    if top is not None and not node.proves(at_least(top, position)):
        limits.append(top)
    return limits


@op("Concat", thorough=True, traits=MERGES)
def concat(node: Call, *inputs: Tensor, axis: int = 1) -> Tensor:
    ranked = [tensor for tensor in inputs if tensor.shape is not None]
    if not ranked:
        raise UndecidedError
    first = ranked[0]
    for other in ranked:
        if other.rank != first.rank:
            raise node.fault(
                CONCAT,
                f"cannot join tensors of rank {first.rank} and {other.rank}",
                "give them one rank first, with Unsqueeze or Reshape",
                (first, range(first.rank)),
                (other, range(other.rank)),
            )
    axis = node.axis(axis, first.rank, first)
    dims = list(first.dims)
    for other in ranked[1:]:
        for index, size in enumerate(other.dims):
            agreed = size if index == axis else node.same(dims[index], size)
            if agreed is None:
                raise node.fault(
                    CONCAT,
                    f"cannot join along axis {axis}: "
                    f"axis {index} has sizes {show(dims[index])} and {show(size)}",
                    "all axes but the joined one must agree; Concat does not broadcast",
                    (first, [index]),
                    (other, [index]),
                )
            dims[index] = agreed
    dims[axis] = node.lost() if len(ranked) < len(inputs) else total(t.dims[axis] for t in ranked)
    return Tensor(None, tuple(dims), elements.concatenate(inputs, axis, tuple(dims)))


@op("Split", thorough=True, traits=MOVES)
def split_(
    node: Call, data: Tensor, split: Tensor | None, *, axis: int = 0, num_outputs: int | None = None
) -> list[Tensor]:
    if node.version >= 18 and (split is None) == (num_outputs is None):
        raise node.fault(
            ATTRIBUTE_VALUE,
            f"Split has {'both' if split else 'neither'} `split` {'and' if split else 'nor'} "
            "`num_outputs`",
            "from opset 18 on, give exactly one of them",
        )
    if num_outputs not in (None, node.outputs):
        raise node.fault(
            SPLIT,
            f"`num_outputs` is {num_outputs}, but the node has {node.outputs}",
            "make them agree",
        )
    if split and (split.size if split.shape is not None else None) == 0:
        split = None
    node.expect(SPLIT, split, "one size per output", node.outputs)
    axis = node.axis(axis, data.rank, data)
    whole = data.dims[axis]
    if split and split.elements is None:
        sizes = [node.size_from(split, whole) for _ in range(node.outputs)]
    elif split and split.dtype == "int64":
        sizes = split_sizes(node, data, axis, split)
    elif split:  # the first version takes floats
        raise UndecidedError
    else:
        sizes = _even_sizes(node, data, axis, ragged=num_outputs is not None)
    parts = []
    # Only numbers are added up: a sum of unknown sizes would grow with each part.
    ends = accumulate(takewhile(lambda size: isinstance(size, int), sizes))
    for size, end in zip_longest(sizes, ends):
        shape = (*data.dims[:axis], size, *data.dims[axis + 1 :])
        if isinstance(size, int) and isinstance(end, int):
            parts.append(elements.take(data, {axis: range(end - size, end)}, shape))
        else:
            parts.append(shaped(*shape))
    return parts


def split_sizes(node: Call, data: Tensor, axis: int, split: Tensor) -> list[Dim]:
    sizes = [node.size(size, split) for size in entries(node, split)]
    if node.same(total(sizes), data.dims[axis]) is None:
        raise node.fault(
            SPLIT,
            f"the sizes {show_all(sizes)} add up to {show(total(sizes))}, "
            f"but axis {axis} has {show(data.dims[axis])}",
            "make the sizes add up to the axis",
            (data, [axis]),
        )
    return sizes


def _even_sizes(node: Call, data: Tensor, axis: int, *, ragged: bool) -> list[Dim]:
    whole, count = data.dims[axis], node.outputs
    size = ceildiv(whole, count) if ragged else node.divide(whole, count)
    if size is None or not node.require(at_least(whole, size * (count - 1))):
        raise node.fault(
            SPLIT,
            f"cannot split the {show(whole)} entries of axis {axis} into {count} equal parts",
            "give the sizes in `split`",
            (data, [axis]),
        )
    return [size] * (count - 1) + [whole - size * (count - 1) if ragged else size]


_PADS = Traits((0, 2), fills=True, compares=True, reads_neighbours=True)


@op("Pad", since=2, thorough=True, traits=_PADS)
def pad(
    node: Call, data: Tensor, pads: Tensor, value: Tensor | None, axes: Tensor | None, *, mode: str
) -> Tensor:
    if mode == "wrap" and node.version < 19:
        node.tolerate("the mode `wrap` is standard only from opset 19 on", "export at opset 19")
    if mode == "constant" and value and value.shape != (0,):
        node.single(value)
    node.rank(pads, 1)
    if axes:
        node.rank(axes, 1)
    dims = list(data.dims)
    if axes and axes.known_ints is None:
        return shaped(*(node.size_from(axes) for _ in dims))
    chosen = node.axes(axes.ints, data.rank, data) if axes else range(data.rank)
    node.expect(
        SHAPE_OPERAND, pads, "the amount before each axis, then after each", 2 * len(chosen)
    )
    amounts = entries(node, pads) if pads.elements is not None else None
    for index, axis in enumerate(chosen):
        added = None if amounts is None else amounts[index] + amounts[index + len(chosen)]
        if added is None or is_raw(added):
            dims[axis] = node.size_from(pads)
            continue
        if not node.require(at_least(dims[axis] + added, 0)):
            raise node.fault(
                SHAPE_OPERAND,
                f"`pads` removes {show(-added)} entries from axis {axis}, "
                f"which has {show(dims[axis])}",
                "a negative amount crops, and cannot crop more than there is",
                (data, [axis]),
            )
        if mode != "constant" and not node.require(at_least(dims[axis], 1), equal(added, 0)):
            raise node.fault(
                SHAPE_OPERAND, f"cannot {mode}-pad the empty axis {axis}", "use the mode `constant`"
            )
        dims[axis] += added
    return shaped(*dims)


@op("Pad", traits=_PADS)
def pad_by_paddings(node: Call, data: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    return pad(node, data, paddings, None, None, mode=mode)


@op("CenterCropPad", traits=MOVES)
def center_crop_pad(node: Call, data: Tensor, shape: Tensor, *, axes: Sequence[int] = ()) -> Tensor:
    chosen = node.axes(axes or range(data.rank), data.rank, data)
    node.expect(SHAPE_OPERAND, shape, "one size per axis", len(chosen))
    sizes = dict(zip(chosen, (node.size(s, shape) for s in entries(node, shape)), strict=True))
    return shaped(*(sizes.get(axis, dim) for axis, dim in enumerate(data.dims)))
