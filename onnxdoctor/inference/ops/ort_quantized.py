"""What onnxruntime's quantisers emit."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Tensor, shaped, vector
from onnxdoctor.inference.ops import indexing, matmul, quantization, reductions, slicing
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.matmul import MATMUL
from onnxdoctor.inference.rules.shapes.quantization import QUANTIZATION
from onnxdoctor.inference.rules.shapes.recurrent import RECURRENT
from onnxdoctor.model.schemas import MICROSOFT
from onnxdoctor.symbolic import ceildiv

op("QuantizeLinear", domain=MICROSOFT)(quantization.quantize)
op("DequantizeLinear", domain=MICROSOFT)(quantization.dequantize)
op("QLinearConv", domain=MICROSOFT)(quantization.qlinear_conv)


@op("QLinearAdd", "QLinearMul", domain=MICROSOFT)
def qlinear_binary(
    node: Call, a: Tensor, a_scale: Tensor, a_zero: Tensor | None, b: Tensor, *rest: Tensor | None
) -> Tensor:
    node.single(a_scale, a_zero, *rest)
    return shaped(*node.broadcast(a, b))


@op("MulInteger", domain=MICROSOFT)
def mul_integer(node: Call, a: Tensor, _a_zero: Tensor | None, b: Tensor) -> Tensor:
    return shaped(*node.broadcast(a, b))


@op("QLinearWhere", domain=MICROSOFT)
def qlinear_where(
    node: Call, condition: Tensor, x: Tensor, _scale: Tensor, _zero: Tensor, y: Tensor
) -> Tensor:
    return shaped(*node.broadcast(condition, x, y))


@op("QLinearConcat", domain=MICROSOFT)
def qlinear_concat(
    node: Call, _scale: Tensor, _zero: Tensor, *triples: Tensor, axis: int
) -> Tensor:
    return slicing.concat(
        node, *(tensor.with_shape(tensor.shape) for tensor in triples[::3]), axis=axis
    )


@op("QLinearReduceMean", "ReduceSumInteger", domain=MICROSOFT)
def quantized_reduction(node: Call, x: Tensor, *, axes: Sequence[int], keepdims: int) -> Tensor:
    return reductions.reduction(node, x, vector(axes), keepdims=keepdims)


@op("QGemm", domain=MICROSOFT)
def qgemm(
    node: Call,
    a: Tensor,
    _a_scale: Tensor,
    _a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    c: Tensor | None,
    _y_scale: Tensor | None,
    y_zero: Tensor | None,
    *,
    transA: int,
    transB: int,
) -> Tensor:
    shape = matmul.gemm(node, a, b, c, transA=transA, transB=transB).dims
    quantization.check_per_lane(node, shape[1], "column", b_scale, b_zero)
    return Tensor(y_zero.dtype if y_zero else "float32", shape)


@op("DynamicQuantizeMatMul", "MatMulIntegerToFloat", domain=MICROSOFT)
def scaled_matmul(node: Call, a: Tensor, b: Tensor, *rest: Tensor | None) -> Tensor:
    shape = matmul.product_shape(node, a, b)
    of_b = rest if node.op_type == "DynamicQuantizeMatMul" else rest[1::2] + rest[4:]
    quantization.check_per_lane(node, b.dims[-1], "column", *of_b)
    return shaped(*shape)


@op("MatMulNBits", domain=MICROSOFT)
def matmul_n_bits(
    node: Call,
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    _zeros: Tensor | None,
    _groups: Tensor | None,
    bias: Tensor | None,
    *,
    K: int,
    N: int,
    bits: int,
    block_size: int,
    weight_prepacked: int = 0,
) -> Tensor:
    node.positive(K=K, N=N, bits=bits, block_size=block_size)
    blocks = ceildiv(K, block_size)
    if b.shape is not None and b.rank == 3 and not weight_prepacked:
        node.expect(
            QUANTIZATION,
            b,
            "[N, blocks, bytes per block]",
            N,
            blocks,
            ceildiv(block_size * bits, 8),
        )
    if scales.shape is not None:
        wanted = (N * blocks,) if scales.rank == 1 else (N, blocks)
        node.expect(QUANTIZATION, scales, "one scale per column and block", *wanted)
    node.expect(MATMUL, bias, "one bias per column", N)
    return packed_matmul(node, a, K=K, N=N)


@op("MatMulBnb4", domain=MICROSOFT)
def packed_matmul(node: Call, a: Tensor, *, K: int, N: int, transB: int = 1) -> Tensor:
    inner, columns = (K, N) if transB else (N, K)
    node.rank(a, least=1)
    node.expect(
        MATMUL, a, f"the {inner} features that the weight was packed for", *a.dims[:-1], inner
    )
    return shaped(*a.dims[:-1], columns)


@op("GatherBlockQuantized", domain=MICROSOFT)
def gather_block_quantized(
    node: Call, data: Tensor, indices: Tensor, *, gather_axis: int, bits: int = 4
) -> Tensor | None:
    node.positive(bits=bits)
    if data.dtype is None:
        return None
    per_byte = 8 // bits if data.dtype == "uint8" else 1  # packed along the last axis
    unpacked = data.with_shape((*data.dims[:-1], data.dims[-1] * per_byte)) if data.dims else data
    return shaped(*indexing.gather(node, unpacked, indices, axis=gather_axis).dims)


@op("DynamicQuantizeLSTM", domain=MICROSOFT)
def dynamic_quantize_lstm(
    node: Call, x: Tensor, w: Tensor, r: Tensor, *, direction: str, hidden_size: int | None = None
) -> list[Tensor]:
    steps, batch, features = node.unpack(x, 3)
    ways, hidden = 1 + (direction == "bidirectional"), hidden_size or node.unpack(r, 3)[1]
    node.expect(
        RECURRENT, w, "[directions, input features, 4*hidden_size]", ways, features, 4 * hidden
    )
    node.expect(RECURRENT, r, "[directions, hidden_size, 4*hidden_size]", ways, hidden, 4 * hidden)
    return [shaped(steps, ways, batch, hidden), *[shaped(ways, batch, hidden)] * 2]
