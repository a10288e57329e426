"""onnxruntime's operators on weights that are quantised in blocks and packed into bytes."""

from __future__ import annotations

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show, show_all
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.ops.alternatives import expect_any
from onnxdoctor.inference.ops.matmul import row_macs
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.matmul import MATMUL
from onnxdoctor.inference.rules.shapes.quantization import QUANTIZATION
from onnxdoctor.inference.sized import Sized
from onnxdoctor.model.schemas import MICROSOFT
from onnxdoctor.symbolic import Dim, at_least, ceildiv, equal, floordiv

SMALLEST_BLOCK = 16


def _check_block(node: Call, size: int) -> None:
    if size < SMALLEST_BLOCK or size.bit_count() != 1:
        remedy = f"use a power of 2, from {SMALLEST_BLOCK} up"
        raise node.fault(ATTRIBUTE_VALUE, f"`block_size` is {size}", remedy)


def _product(node: Call, a: Tensor, inner: int, columns: int) -> Tensor:
    node.rank(a, least=1)
    why = f"the {inner} features that the weight was packed for"
    node.expect(MATMUL, a, why, *a.dims[:-1], inner)
    return shaped(*a.dims[:-1], columns)


def _packed_matrix(node: Sized) -> dict[int, Dim]:
    return {1: node.attributes["K"] * node.attributes["N"]}


@op("MatMulNBits", domain=MICROSOFT, macs=row_macs, packed=_packed_matrix)
def matmul_n_bits(
    node: Call,
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    groups: Tensor | None,
    bias: Tensor | None,
    *,
    K: int,
    N: int,
    bits: int = 4,
    block_size: int,
    weight_prepacked: int = 0,
) -> Tensor:
    node.positive(K=K, N=N)
    _check_block(node, block_size)
    blocks = ceildiv(K, block_size)

    def per_column(tensor: Tensor | None, why: str, count: Dim) -> None:
        expect_any(node, QUANTIZATION, tensor, why, (N, count), (N * count,))

    if weight_prepacked or _has_weights(node, b, N, blocks, block_size * bits // 8):
        per_column(scales, "one scale per column and block", blocks)
        if zeros and zeros.dtype:
            count = ceildiv(blocks * bits, 8) if zeros.dtype == "uint8" else blocks
            per_column(zeros, "one zero point per column and block, packed if uint8", count)
        why = "the block of each input feature"
        expect_any(node, QUANTIZATION, groups, why, (K,), (blocks * block_size,))
    node.expect(MATMUL, bias, "one bias per column", N)
    return _product(node, a, K, N)


def _has_weights(node: Call, b: Tensor, *packed: Dim) -> bool:
    """A size of 0 omits the weights, and then their scales and zero points are not read."""
    if b.shape is None:
        return False
    if b.rank != len(packed) or not all(
        node.require(equal(have, want), equal(have, 0))
        for have, want in zip(b.shape, packed, strict=True)
    ):
        raise node.fault(
            QUANTIZATION,
            f"{node.name(b)} must have shape {show_all(packed)}, not {show_all(b.shape)}",
            f"{node.op_type} needs [N, blocks, bytes per block]",
            (b, range(b.rank)),
        )
    return all(node.proves(at_least(size, 1)) for size in b.shape)


@op("MatMulBnb4", domain=MICROSOFT, macs=row_macs, packed=_packed_matrix)
def matmul_bnb4(
    node: Call,
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    *,
    K: int,
    N: int,
    block_size: int,
    transB: int = 1,
) -> Tensor:
    node.positive(K=K, N=N)
    _check_block(node, block_size)
    for tensor, share in ((b, 2), (scales, block_size)):
        needed = ceildiv(K * N, share)
        if tensor.shape is not None and not node.require(at_least(tensor.size, needed)):
            raise node.fault(
                QUANTIZATION,
                f"{node.name(tensor)} has size {show(tensor.size)}, but needs {show(needed)}",
                f"give one element for every {share} of the K*N weights",
                (tensor, range(tensor.rank)),
            )
    return _product(node, a, K, N) if transB else _product(node, a, N, K)


def _packed_table(node: Sized) -> dict[int, Dim]:
    table = node.operand(0)
    bits = node.attributes.get("bits", 4) if table.dtype == "uint8" else 8
    return {0: floordiv(8 * table.size, bits)}


@op("GatherBlockQuantized", domain=MICROSOFT, packed=_packed_table)
def gather_block_quantized(
    node: Call,
    data: Tensor,
    indices: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    *,
    gather_axis: int,
    quantize_axis: int,
    block_size: int,
    bits: int = 4,
) -> Tensor | None:
    """Unlike Gather it takes any index, and gives zeros for one that is out of range."""
    if data.dtype is None:
        return None
    is_float = data.dtype.startswith("float")
    if block_size or not is_float:  # for floats, 0 makes the whole axis one block
        _check_block(node, block_size)
    if data.dtype == "uint8" and bits not in (2, 4, 8):
        raise node.fault(ATTRIBUTE_VALUE, f"`bits` is {bits}", "use 2, 4 or 8")
    per_byte = 8 // bits if data.dtype == "uint8" else 1
    gathered, blocked = (node.axis(axis, data.rank, data) for axis in (gather_axis, quantize_axis))
    dims = [*data.dims[:-1], data.dims[-1] * per_byte]
    if is_float:  # whose scales may broadcast
        node.rank(scales, data.rank)
    elif per_byte == 1 or blocked == data.rank - 1:
        before, blocks = dims[:blocked], ceildiv(dims[blocked], block_size)
        after = dims[blocked + 1 :]
        node.expect(QUANTIZATION, scales, "one scale per block", *before, blocks, *after)
        why = "one zero point per block, packed as the data is"
        node.expect(QUANTIZATION, zeros, why, *before, ceildiv(blocks, per_byte), *after)
    return shaped(*dims[:gathered], *indices.dims, *dims[gathered + 1 :])
