"""Resampling and detection."""

from __future__ import annotations

import math
from collections.abc import Sequence

from onnxdoctor.inference import arithmetic
from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import is_stated
from onnxdoctor.inference.facts import Element, Tensor, shaped, vector
from onnxdoctor.inference.ops.generators import entries
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.operand_value import OPERAND_VALUE
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.rules.shapes.shape_operand import SHAPE_OPERAND
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.inference.traits import FILTERS, SIZED_BY_VALUES
from onnxdoctor.symbolic import Dim, floordiv, maximum, minimum

FLOAT32_EPSILON = 2**-23
MAX_DENOMINATOR = 1024


def _scaled(size: Dim, scale: Element) -> Dim | None:
    """floor(size * scale), where single and double precision give the same."""
    if ratio := arithmetic.exact(scale):
        return floordiv(size * ratio.top, ratio.bottom)
    if not isinstance(scale, float) or not math.isfinite(scale):
        return None
    if isinstance(size, int):
        single = arithmetic.fit(size * scale, "float32")
        return (
            int(single) if isinstance(single, float) and int(single) == int(size * scale) else None
        )
    for bottom in range(1, MAX_DENOMINATOR):  # such as 1/3, stored a hair too large
        top = round(scale * bottom)
        if 0 <= scale * bottom - top <= top * FLOAT32_EPSILON / 2:
            return floordiv(size * top, bottom)
    return None


def _by_scales(node: Call, x: Tensor, scales: Tensor, axes: Sequence[int]) -> Tensor:
    node.expect(SHAPE_OPERAND, scales, "one scale per axis", len(axes))
    dims = list(x.dims)
    for axis, scale in zip(axes, scales.elements or [None] * len(axes), strict=True):
        if isinstance(scale, float) and not (
            scale >= 1 if node.op_type == "Upsample" else scale > 0
        ):
            least = "1 or more" if node.op_type == "Upsample" else "above 0"
            raise node.fault(
                SHAPE_OPERAND, f"the scale of axis {axis} is {scale:g}", f"use a scale {least}"
            )
        size = _scaled(dims[axis], scale)
        if size is None:
            size = (
                node.size_from(scales)
                if scale is None
                else node.lost("it depends on how the scale is rounded")
            )
        dims[axis] = size
    node.settled = True
    return shaped(*dims)


@op("Upsample", since=7, traits=SIZED_BY_VALUES)
@op("Resize", since=10, traits=SIZED_BY_VALUES)
def upsample(node: Call, x: Tensor, scales: Tensor) -> Tensor:
    return _by_scales(node, x, scales, range(x.rank))


@op("Upsample", traits=SIZED_BY_VALUES)
def upsample_image(node: Call, x: Tensor, *, height_scale: float, width_scale: float) -> Tensor:
    scales = vector([1.0, 1.0, height_scale, width_scale], "float32")
    return _by_scales(node, x.with_shape(node.unpack(x, 4)), scales, range(4))


@op("Resize", since=11, traits=SIZED_BY_VALUES)
def resize(
    node: Call,
    x: Tensor,
    roi: Tensor | None,
    scales: Tensor | None,
    sizes: Tensor | None,
    *,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
    coordinate_transformation_mode: str,
) -> Tensor:
    if coordinate_transformation_mode == "tf_half_pixel_for_nn" and node.version >= 13:
        node.tolerate("`tf_half_pixel_for_nn` left the standard in opset 13", "use `half_pixel`")
    # An empty tensor stands for an absent one.
    scales, sizes = (None if t is None or t.shape == (0,) else t for t in (scales, sizes))
    both = (
        scales and sizes and all(t.shape and isinstance(t.shape[0], int) for t in (scales, sizes))
    )
    if both or not (scales or sizes):
        raise node.fault(
            SHAPE_OPERAND,
            f"Resize has {'both `scales` and' if both else 'neither `scales` nor'} `sizes`",
            "give exactly one of them",
        )
    if x.shape is None and not axes and (given := sizes or scales) and isinstance(given.size, int):
        x = x.with_shape(node.unpack(x, given.size))
    chosen = node.axes(axes or range(x.rank), x.rank, x)
    cropping = coordinate_transformation_mode == "tf_crop_and_resize"
    if cropping and roi:
        node.expect(SHAPE_OPERAND, roi, "a start per axis, then an end per axis", 2 * len(chosen))
    if scales and sizes and not sizes.elements:
        return shaped(*(node.size_from(sizes) if a in chosen else d for a, d in enumerate(x.dims)))
    if sizes is None:
        assert scales is not None
        result = _by_scales(node, x, scales, chosen)
        if cropping:  # the specification scales the region, and runtimes the whole
            return shaped(
                *(
                    node.lost("runtimes disagree on cropping by scales") if a in chosen else d
                    for a, d in enumerate(result.dims)
                )
            )
        return result
    node.expect(SHAPE_OPERAND, sizes, "one size per axis", len(chosen))
    wanted = [node.size(size, sizes) for size in entries(node, sizes)]
    if keep_aspect_ratio_policy != "stretch":
        wanted = _keep_aspect(
            node, [x.dims[axis] for axis in chosen], wanted, keep_aspect_ratio_policy
        )
    resized = dict(zip(chosen, wanted, strict=True))
    return shaped(*(resized.get(axis, dim) for axis, dim in enumerate(x.dims)))


def _keep_aspect(node: Call, have: list[Dim], want: list[Dim], policy: str) -> list[Dim]:
    """Each size scaled by the least or the greatest ratio, and rounded with halves going up."""
    if not all(isinstance(size, int) and size > 0 for size in have) or not all(
        map(is_stated, want)
    ):
        return [node.lost("it depends on how the aspect ratio is rounded") for _ in have]
    pick = minimum if policy == "not_larger" else maximum
    pairs = list(zip(have, want, strict=True))
    return [pick(*(floordiv(2 * size * new + old, 2 * old) for old, new in pairs)) for size in have]


@op("GridSample")
def grid_sample(node: Call, x: Tensor, grid: Tensor) -> Tensor:
    node.rank(x, *([4] if node.version < 20 else []), least=None if node.version < 20 else 3)
    batch, channels, *spatial = node.unpack(x, grid.rank if x.shape is None else x.rank)
    why = "one coordinate per spatial axis at each position"
    dims = node.expect(OPERAND_SHAPE, grid, why, batch, *[None] * len(spatial), len(spatial))
    return shaped(dims[0], channels, *dims[1:-1])


@op("AffineGrid")
def affine_grid(node: Call, theta: Tensor, size: Tensor) -> Tensor:
    sizes = [node.size(dim, size) for dim in entries(node, size)]
    if len(sizes) not in (4, 5):
        raise node.fault(
            SHAPE_OPERAND,
            f"`size` has {len(sizes)} entries",
            "give [N, C, H, W] or [N, C, D, H, W]",
        )
    rank = len(sizes) - 2
    batch = node.expect(
        OPERAND_SHAPE, theta, "one affine matrix per image", sizes[0], rank, rank + 1
    )[0]
    return shaped(batch, *sizes[2:], rank)


@op("NonMaxSuppression", traits=FILTERS)
def non_max_suppression(
    node: Call,
    boxes: Tensor,
    scores: Tensor,
    limit: Tensor | None,
    overlap: Tensor | None,
    floor: Tensor | None,
) -> Tensor:
    node.single(limit, overlap, floor)
    batch, count, _ = node.expect(OPERAND_SHAPE, boxes, "four coordinates per box", None, None, 4)
    batch, classes, count = node.expect(
        OPERAND_SHAPE, scores, "one score per class and box", batch, None, count
    )
    threshold = overlap.elements[0] if overlap and overlap.elements else None
    if isinstance(threshold, float) and not 0 <= threshold <= 1:
        raise node.fault(
            OPERAND_VALUE, f"`iou_threshold` is {threshold:g}", "use a value from 0 to 1"
        )
    if limit and limit.scalar is not None and not is_raw(limit.scalar):
        count = minimum(count, maximum(limit.scalar, 0))
    return shaped(
        node.data_size("it counts the boxes that survive", high=batch * classes * count), 3
    )


@op("ImageDecoder")
def image_decoder(node: Call, stream: Tensor, *, pixel_format: str) -> Tensor:
    node.rank(stream, 1)
    height, width = (node.data_size("it is a size of the decoded image") for _ in range(2))
    return shaped(height, width, 1 if pixel_format == "Grayscale" else 3)
