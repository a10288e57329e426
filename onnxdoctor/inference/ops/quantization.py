"""Quantised operators, and the shapes of their scales and zero points."""

from __future__ import annotations

from functools import partial

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.ops.convolution import conv_macs, convolve
from onnxdoctor.inference.ops.matmul import product_macs, product_shape
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.quantization import QUANTIZATION
from onnxdoctor.inference.rules.types.type_constraint import TYPE_CONSTRAINT
from onnxdoctor.inference.traits import READS_NEIGHBOURS
from onnxdoctor.symbolic import Dim, ceildiv, equal, is_equal


def _is_single(tensor: Tensor) -> bool:
    return tensor.shape in ((), (1,))


def _check_parameters(node: Call, x: Tensor, scale: Tensor, zero: Tensor | None) -> None:
    if scale.shape is None:
        return
    if zero and not (_is_single(scale) and _is_single(zero)):
        node.expect(QUANTIZATION, zero, "one zero point per scale", *scale.shape)
    block = node.attributes.get("block_size", 0)
    if block < 0:
        raise node.fault(ATTRIBUTE_VALUE, f"`block_size` is {block}", "use 0 or more")
    if _is_single(scale) or x.shape is None:
        return
    if "axis" not in node.schema.attributes:
        node.single(scale)
        return
    if not block:
        node.rank(scale, 0, 1)
        if is_equal(scale.shape[0], 1) is not False:
            return
    axis = node.axis(node.attributes.get("axis", 1), x.rank, x)
    if block:
        blocks = [
            ceildiv(dim, block) if index == axis else dim for index, dim in enumerate(x.shape)
        ]
        node.expect(QUANTIZATION, scale, f"one scale per {block} entries of axis {axis}", *blocks)
    elif node.same(scale.shape[0], x.shape[axis]) is None:
        fitting = [index for index, dim in enumerate(x.shape) if dim == scale.shape[0]]
        raise node.fault(
            QUANTIZATION,
            f"there are {show(scale.shape[0])} scales for the {show(x.shape[axis])} entries of "
            f"axis {axis}",
            f"they would fit axis {fitting[0]}: set `axis`"
            if fitting
            else "give one scale, or one per entry",
            (x, [axis]),
            (scale, [0]),
        )


@op("QuantizeLinear", thorough=True)
def quantize(node: Call, x: Tensor, scale: Tensor, zero: Tensor | None) -> Tensor:
    stated = node.dtype("output_dtype")
    if zero and stated and zero.dtype not in (None, stated):
        raise node.fault(
            TYPE_CONSTRAINT,
            f"`output_dtype` is {stated}, but the zero point is {zero.dtype}",
            "make them agree, or remove `output_dtype`",
            (zero, ()),
        )
    _check_parameters(node, x, scale, zero)
    return Tensor(stated or (zero.dtype if zero else "uint8"), x.shape)


@op("DequantizeLinear", thorough=True)
def dequantize(node: Call, x: Tensor, scale: Tensor, zero: Tensor | None) -> Tensor:
    _check_parameters(node, x, scale, zero)
    return Tensor(node.dtype("output_dtype", scale.dtype), x.shape)


@op("DynamicQuantizeLinear", thorough=True)
def dynamic_quantize(_node: Call, x: Tensor) -> list[Tensor]:
    return [Tensor(None, x.shape), shaped(), shaped()]


def check_per_lane(node: Call, lanes: Dim, noun: str, *parameters: Tensor | None) -> None:
    """A vector must have one value, or one per row, column or filter."""
    for tensor in parameters:
        if tensor and tensor.shape and tensor.rank == 1:
            count = tensor.shape[0]
            if not node.require(equal(count, lanes), equal(count, 1)):
                raise node.fault(
                    QUANTIZATION,
                    f"{node.name(tensor)} has {show(count)} values for {show(lanes)} {noun}s",
                    f"give one value, or one per {noun}",
                    (tensor, [0]),
                )


@op("MatMulInteger", thorough=True, macs=product_macs)
def matmul_integer(
    node: Call, a: Tensor, b: Tensor, a_zero: Tensor | None, b_zero: Tensor | None
) -> Tensor:
    shape = product_shape(node, a, b)
    check_per_lane(node, (1, *a.dims)[-2], "row", a_zero)
    check_per_lane(node, b.dims[-1], "column", b_zero)
    return shaped(*shape)


@op("QLinearMatMul", thorough=True, macs=partial(product_macs, b=3))
def qlinear_matmul(
    node: Call,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    *of_y: Tensor,
) -> Tensor:
    matmul_integer(node, a, b, a_scale, b_scale)
    check_per_lane(node, (1, *a.dims)[-2], "row", *of_y)
    return matmul_integer(node, a, b, a_zero, b_zero)


@op("ConvInteger", thorough=True, traits=READS_NEIGHBOURS, macs=conv_macs)
def conv_integer(
    node: Call, x: Tensor, w: Tensor, x_zero: Tensor | None, w_zero: Tensor | None
) -> Tensor:
    node.single(x_zero)
    shape = convolve(node, x, w, None)
    check_per_lane(node, shape[1], "output channel", w_zero)
    return shaped(*shape)


@op("QLinearConv", thorough=True, traits=READS_NEIGHBOURS, macs=partial(conv_macs, w=3))
def qlinear_conv(
    node: Call,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    y_scale: Tensor,
    y_zero: Tensor,
    bias: Tensor | None,
    *,
    channels_last: int = 0,
) -> Tensor:
    node.single(x_scale, x_zero, y_scale, y_zero)
    shape = convolve(node, x, w, bias, channels_last=bool(channels_last))
    check_per_lane(node, shape[-1 if channels_last else 1], "output channel", w_scale, w_zero)
    return shaped(*shape)
