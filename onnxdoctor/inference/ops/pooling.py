"""Pooling."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Tensor, UndecidedError, shaped
from onnxdoctor.inference.ops.generators import entries
from onnxdoctor.inference.ops.windows import slide, windows
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.rules.shapes.shape_operand import SHAPE_OPERAND
from onnxdoctor.inference.rules.shapes.window import WINDOW
from onnxdoctor.inference.traits import READS_NEIGHBOURS


def _check_kernel(node: Call, x: Tensor, kernel: Sequence[int]) -> None:
    node.positive(kernel_shape=kernel)
    node.rank(x, least=3)
    if x.shape is not None:
        node.length(WINDOW, "`kernel_shape`", len(kernel), x.rank - 2, "one per spatial axis")


@op("MaxPool", "AveragePool", "LpPool", thorough=True, traits=READS_NEIGHBOURS)
def pool(
    node: Call, x: Tensor, *, kernel_shape: Sequence[int] | None = None, channels_last: int = 0
) -> list[Tensor]:
    if kernel_shape is None:
        raise UndecidedError
    _check_kernel(node, x, kernel_shape)
    dims = node.unpack(x, len(kernel_shape) + 2)
    if channels_last:
        return [shaped(dims[0], *slide(node, x, dims[1:-1], kernel_shape, 1), dims[-1])]
    return [shaped(*dims[:2], *slide(node, x, dims[2:], kernel_shape))] * 2


@op("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool", thorough=True)
def global_pool(node: Call, x: Tensor, *, channels_last: int = 0) -> Tensor:
    node.rank(x, least=3)
    ones = [1] * (x.rank - 2)
    return shaped(x.dims[0], *ones, x.dims[-1]) if channels_last else shaped(*x.dims[:2], *ones)


@op("MaxUnpool")
def max_unpool(
    node: Call,
    x: Tensor,
    indices: Tensor,
    output_shape: Tensor | None,
    *,
    kernel_shape: Sequence[int],
) -> Tensor:
    _check_kernel(node, x, kernel_shape)
    dims = node.expect(
        OPERAND_SHAPE, indices, "one index per value", *node.unpack(x, len(kernel_shape) + 2)
    )
    steps = windows(node, kernel_shape)
    if output_shape:
        node.expect(SHAPE_OPERAND, output_shape, "one size per axis", len(dims))
        return shaped(*(node.size(size, output_shape) for size in entries(node, output_shape)))
    pairs = zip(dims[2:], steps, strict=True)
    return shaped(
        *dims[:2], *(w.stride * (n - 1) + w.extent - w.before - w.after for n, w in pairs)
    )


@op("MaxRoiPool")
def max_roi_pool(node: Call, x: Tensor, rois: Tensor, *, pooled_shape: Sequence[int]) -> Tensor:
    node.positive(pooled_shape=pooled_shape)
    node.length(WINDOW, "`pooled_shape`", len(pooled_shape), 2, "a height and a width")
    regions, _ = node.expect(OPERAND_SHAPE, rois, "a batch index and four corners each", None, 5)
    return shaped(regions, node.unpack(x, 4)[1], *pooled_shape)


@op("RoiAlign")
def roi_align(
    node: Call, x: Tensor, rois: Tensor, batches: Tensor, *, output_height: int, output_width: int
) -> Tensor:
    node.positive(output_height=output_height, output_width=output_width)
    batch, channels, _, _ = node.unpack(x, 4)
    regions, _ = node.expect(OPERAND_SHAPE, rois, "four coordinates per region", None, 4)
    (regions,) = node.expect(OPERAND_SHAPE, batches, "one batch index per region", regions)
    node.within(batches, 0, batch - 1)
    return shaped(regions, channels, output_height, output_width)
