"""Convolutions."""

from __future__ import annotations

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show, show_all
from onnxdoctor.inference.facts import Shape, Tensor, UndecidedError, product, shaped
from onnxdoctor.inference.ops.generators import entries
from onnxdoctor.inference.ops.windows import auto_pad, per_axis, slide, windows
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.conv import CONV
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.rules.shapes.shape_operand import SHAPE_OPERAND
from onnxdoctor.inference.rules.shapes.window import WINDOW
from onnxdoctor.inference.sized import Sized
from onnxdoctor.inference.traits import CONVOLVES, READS_NEIGHBOURS
from onnxdoctor.symbolic import Dim, at_least, is_equal


def _operands(node: Call, x: Tensor, w: Tensor) -> tuple[Shape, Shape, int]:
    """The shapes of the input and of the weight, and the number of groups."""
    group = node.attributes.get("group", 1)
    stated = node.attributes.get("kernel_shape", ())
    node.positive(group=group, kernel_shape=stated)
    node.rank(w, least=3)
    shape = x.shape if w.shape is None else w.shape
    if shape is None and not stated:
        raise UndecidedError
    rank = len(stated) + 2 if shape is None else max(3, len(shape))
    x_dims, w_dims = node.unpack(x, rank), node.unpack(w, rank)
    if node.has("kernel_shape"):
        kernel = [node.same(a, b) for a, b in zip(w_dims[2:], stated, strict=False)]
        if len(stated) != rank - 2 or None in kernel:
            raise node.fault(
                CONV,
                f"`kernel_shape` is {list(stated)}, "
                f"but the weight's kernel is {show_all(w_dims[2:])}",
                "correct `kernel_shape`, or remove it: the weight says enough",
                (w, range(2, rank)),
            )
        w_dims = (*w_dims[:2], *stated)
    return x_dims, w_dims, group


def _check_channels(
    node: Call, x: Tensor, axis: int, have: Dim, w: Tensor, w_axis: int, want: Dim
) -> None:
    if node.same(have, want) is not None:
        return
    group = node.attributes.get("group", 1)
    if axis == 1 and x.shape and x.shape[-1] == want:
        remedy = "the input looks channels-last: Transpose it so that the channels are axis 1"
    elif group > 1 and w_axis == 1:
        remedy = f"with `group` = {group}, the input needs {group} times the weight's axis 1"
    else:
        remedy = f"the input's channels must match axis {w_axis} of the weight"
    message = f"the input has {show(have)} channels, but the weight expects {show(want)}"
    raise node.fault(CONV, message, remedy, (x, [axis]), (w, [w_axis]))


def _check_groups(node: Call, w: Tensor, total: Dim, group: int) -> None:
    if node.divide(total, group) is None:
        raise node.fault(
            CONV,
            f"the {show(total)} channels on the weight's axis 0 do not split into {group} groups",
            "make them a multiple of `group`",
            (w, [0]),
        )


def convolve(
    node: Call, x: Tensor, w: Tensor, bias: Tensor | None, *, channels_last: bool = False
) -> Shape:
    x_dims, (filters, depth, *kernel), group = _operands(node, x, w)
    axis = len(x_dims) - 1 if channels_last else 1
    _check_channels(node, x, axis, x_dims[axis], w, 1, depth * group)
    _check_groups(node, w, filters, group)
    node.expect(CONV, bias, "one bias per output channel", filters)
    if channels_last:
        return (x_dims[0], *slide(node, x, x_dims[1:-1], kernel, 1), filters)
    return (x_dims[0], filters, *slide(node, x, x_dims[2:], kernel))


def conv_macs(node: Sized, w: int = 1) -> Dim:
    """Each element of the result takes one filter of the operand `w`, padding included."""
    return node.result.size * product(node.operand(w).dims[1:])


@op("Conv", thorough=True, traits=CONVOLVES, macs=conv_macs)
def conv(node: Call, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    return shaped(*convolve(node, x, w, bias))


@op("DeformConv", traits=READS_NEIGHBOURS, macs=conv_macs)
def deform_conv(
    node: Call,
    x: Tensor,
    w: Tensor,
    offset: Tensor,
    bias: Tensor | None,
    mask: Tensor | None,
    *,
    offset_group: int,
) -> Tensor:
    node.positive(offset_group=offset_group)
    batch, filters, *sizes = convolve(node, x, w, bias)
    taps = product(w.dims[2:]) * offset_group
    node.expect(
        CONV, offset, "one offset per tap, axis and position", batch, taps * len(sizes), *sizes
    )
    node.expect(CONV, mask, "one factor per tap and position", batch, taps, *sizes)
    return shaped(batch, filters, *sizes)


def _transposed_macs(node: Sized) -> Dim:
    return node.operand(0).size * product(node.operand(1).dims[1:])


@op("ConvTranspose", thorough=True, traits=CONVOLVES, macs=_transposed_macs)
def conv_transpose(node: Call, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    (batch, channels, *sizes), (depth, filters, *kernel), group = _operands(node, x, w)
    _check_channels(node, x, 1, channels, w, 0, depth)
    _check_groups(node, w, depth, group)
    node.expect(CONV, bias, "one bias per output channel", filters * group)
    steps = windows(node, kernel)
    extras = per_axis(node, "output_padding", len(sizes), 0)
    if stated := node.attributes.get("output_shape"):
        if len(stated) == len(sizes) + 2:
            node.tolerate(
                "`output_shape` includes the batch and the channels", "list only the spatial sizes"
            )
        wanted = (
            stated[2:]
            if len(stated) == len(sizes) + 2
            else per_axis(node, "output_shape", len(sizes), 1)
        )
        for axis, (size, window, length) in enumerate(zip(sizes, steps, wanted, strict=True), 2):
            # Padding only takes away, and `output_padding` adds less than a stride or a dilation.
            most = (
                window.stride * (size - 1) + window.extent + max(window.stride, window.dilation) - 1
            )
            if not node.require(at_least(most, length)):
                raise node.fault(
                    WINDOW,
                    f"`output_shape` has {length} for axis {axis}, which has {show(most)} at most",
                    "use a larger stride, or Resize or Pad the result",
                    (x, [axis]),
                )
        return shaped(batch, filters * group, *wanted)
    result = []
    for axis, (size, window, extra) in enumerate(zip(sizes, steps, extras, strict=True), 2):
        if extra >= max(window.stride, window.dilation):
            raise node.fault(
                ATTRIBUTE_VALUE,
                f"`output_padding` is {extra} on axis {axis}, where the stride is {window.stride}",
                "it must be less than the stride or the dilation",
            )
        full = window.stride * (size - 1) + extra + window.extent
        if not auto_pad(node).startswith("SAME"):
            length = full - window.before - window.after
        elif node.proves(at_least(full, size * window.stride)):
            length = size * window.stride
        else:
            length = node.lost(
                "runtimes disagree on SAME padding with a stride wider than the kernel"
            )
        if not node.require(at_least(length, 1)):
            raise node.fault(
                WINDOW,
                f"axis {axis} of the output would have size {show(length)}",
                "use less padding",
                (x, [axis]),
            )
        result.append(length)
    return shaped(batch, filters * group, *result)


@op("Col2Im")
def col2im(node: Call, columns: Tensor, image_shape: Tensor, block_shape: Tensor) -> Tensor:
    batch, depth, positions = node.unpack(columns, 3)
    image = [node.size(size, image_shape) for size in entries(node, image_shape)]
    node.expect(SHAPE_OPERAND, block_shape, "one size per axis of the image", len(image))
    block = [node.size(size, block_shape) for size in entries(node, block_shape)]
    channels = node.divide(depth, product(block))
    blocks = product(slide(node, image_shape, image, block))
    if channels is None or is_equal(positions, blocks) is False:
        raise node.fault(
            OPERAND_SHAPE,
            f"{show_all(columns.dims)} does not hold blocks of {show_all(block)} for an image of "
            f"{show_all(image)}",
            f"axis 1 must be a multiple of {show(product(block))}, "
            f"and axis 2 must be {show(blocks)}",
            (columns, [1 if channels is None else 2]),
        )
    return shaped(batch, channels, *image)
