"""What onnxruntime's quantisers emit."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Tensor, shaped, vector
from onnxdoctor.inference.ops import matmul, pooling, quantization, reductions, slicing
from onnxdoctor.inference.ops.alternatives import expect_any
from onnxdoctor.inference.ops.convolution import conv_macs
from onnxdoctor.inference.ops.matmul import product_macs
from onnxdoctor.inference.ops.recurrent import recurrent_macs, unroll
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.arity import ARITY
from onnxdoctor.inference.rules.shapes.matmul import MATMUL
from onnxdoctor.inference.rules.shapes.quantization import QUANTIZATION
from onnxdoctor.inference.rules.shapes.recurrent import RECURRENT
from onnxdoctor.inference.traits import READS_NEIGHBOURS
from onnxdoctor.model.schemas import MICROSOFT

op("QuantizeLinear", domain=MICROSOFT)(quantization.quantize)
op("DequantizeLinear", domain=MICROSOFT)(quantization.dequantize)
op("QLinearConv", domain=MICROSOFT, macs=partial(conv_macs, w=3))(quantization.qlinear_conv)


@op("QLinearAdd", "QLinearMul", domain=MICROSOFT)
def qlinear_binary(
    node: Call, a: Tensor, a_scale: Tensor, a_zero: Tensor | None, b: Tensor, *rest: Tensor | None
) -> Tensor:
    node.single(a_scale, a_zero, *rest)
    return shaped(*node.broadcast(a, b))


@op("QLinearLeakyRelu", "QLinearSigmoid", domain=MICROSOFT)
def qlinear_unary(node: Call, x: Tensor, *parameters: Tensor | None) -> Tensor:
    node.single(*parameters)
    return x.with_shape(x.shape)


@op("QLinearSoftmax", domain=MICROSOFT)
def qlinear_softmax(node: Call, x: Tensor, *, axis: int) -> Tensor:
    node.axis(axis, x.rank, x)
    return x.with_shape(x.shape)


@op("QLinearAveragePool", domain=MICROSOFT, traits=READS_NEIGHBOURS)
def qlinear_pool(
    node: Call,
    x: Tensor,
    *parameters: Tensor | None,
    kernel_shape: Sequence[int],
    channels_last: int = 0,
) -> list[Tensor]:
    node.single(*parameters)
    return pooling.pool(node, x, kernel_shape=kernel_shape, channels_last=channels_last)


@op("QLinearGlobalAveragePool", domain=MICROSOFT)
def qlinear_global_pool(node: Call, x: Tensor, *parameters: Tensor, channels_last: int) -> Tensor:
    node.single(*parameters)
    return pooling.global_pool(node, x, channels_last=channels_last)


@op("MulInteger", domain=MICROSOFT)
def mul_integer(
    node: Call, a: Tensor, a_zero: Tensor | None, b: Tensor, b_zero: Tensor | None
) -> Tensor:
    node.single(a_zero, b_zero)
    return shaped(*node.broadcast(a, b))


@op("QLinearWhere", domain=MICROSOFT)
def qlinear_where(
    node: Call, condition: Tensor, x: Tensor, scale: Tensor, zero: Tensor, y: Tensor, *rest: Tensor
) -> Tensor:
    node.single(scale, zero, *rest)
    return shaped(*node.broadcast(condition, x, y))


@op("QLinearConcat", domain=MICROSOFT)
def qlinear_concat(node: Call, scale: Tensor, zero: Tensor, *triples: Tensor, axis: int) -> Tensor:
    if len(triples) % 3:
        message = "the last tensor of QLinearConcat lacks a scale or a zero point"
        raise node.fault(ARITY, message, "follow each tensor with its scale and its zero point")
    node.single(scale, zero, *triples[1::3], *triples[2::3])
    return slicing.concat(
        node, *(tensor.with_shape(tensor.shape) for tensor in triples[::3]), axis=axis
    )


@op("QLinearReduceMean", "ReduceSumInteger", domain=MICROSOFT)
def quantized_reduction(
    node: Call, x: Tensor, *parameters: Tensor | None, axes: Sequence[int], keepdims: int
) -> Tensor:
    node.single(*parameters)
    return reductions.reduction(node, x, vector(axes), keepdims=keepdims)


@op("QGemm", domain=MICROSOFT, macs=partial(product_macs, b=3))
def qgemm(
    node: Call,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    c: Tensor | None,
    y_scale: Tensor | None,
    y_zero: Tensor | None,
    *,
    transA: int,
    transB: int,
) -> Tensor:
    node.single(a_scale, a_zero, y_scale, y_zero)
    shape = matmul.gemm(node, a, b, c, transA=transA, transB=transB).dims
    quantization.check_per_lane(node, shape[1], "column", b_scale, b_zero)
    return Tensor(y_zero.dtype if y_zero else "float32", shape)


@op("DynamicQuantizeMatMul", "MatMulIntegerToFloat", domain=MICROSOFT, macs=product_macs)
def scaled_matmul(node: Call, a: Tensor, b: Tensor, *rest: Tensor | None) -> Tensor:
    shape = matmul.product_shape(node, a, b)
    of_b = rest if node.op_type == "DynamicQuantizeMatMul" else rest[1:4:2] + rest[4:]
    quantization.check_per_lane(node, b.dims[-1], "column", *of_b[:2])
    for bias in filter(None, of_b[2:]):
        if bias.shape is not None and bias.rank < 2 <= b.rank:
            node.expect(MATMUL, bias, "one bias per column", b.dims[-1])
    return shaped(*shape)


@op("DynamicQuantizeLSTM", domain=MICROSOFT, macs=recurrent_macs)
def dynamic_quantize_lstm(
    node: Call,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    *rest: Tensor | None,
    direction: str,
    hidden_size: int | None = None,
) -> list[Tensor]:
    node.positive(hidden_size=hidden_size)
    steps, batch, features = node.unpack(x, 3)
    ways, hidden = 1 + (direction == "bidirectional"), hidden_size or node.unpack(r, 3)[1]
    node.expect(
        RECURRENT, w, "[directions, input features, 4*hidden_size]", ways, features, 4 * hidden
    )
    node.expect(RECURRENT, r, "[directions, hidden_size, 4*hidden_size]", ways, hidden, 4 * hidden)
    for parameter in rest[5:]:
        why = "one value per direction, or per direction and column"
        expect_any(node, QUANTIZATION, parameter, why, (ways,), (ways, 4 * hidden))
    return unroll(node, rest[:5], steps=steps, batch=batch, ways=ways, gates=4, hidden=hidden)
