"""onnxruntime's fused operators, and its copies of standard ones."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.elements import transpose
from onnxdoctor.inference.facts import Tensor, UndecidedError, shaped
from onnxdoctor.inference.ops import generators, images, indexing, layout, matmul, pooling
from onnxdoctor.inference.ops.attention import head_size
from onnxdoctor.inference.ops.convolution import convolve
from onnxdoctor.inference.ops.normalization import per_channel
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.conv import CONV
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.traits import dropping
from onnxdoctor.model.schemas import MICROSOFT

_SAME_SHAPE = """
BiasAdd BiasSoftmax BranchwiseRMSNorm GatedRMSNorm Gelu Inverse MRotaryEmbedding MoE
QLinearLeakyRelu QLinearSigmoid QLinearSoftmax QMoE QuickGelu ScaledSiLU
"""

op("FusedGemm", domain=MICROSOFT)(matmul.gemm)
op("GatherND", domain=MICROSOFT)(indexing.gather_nd)
op("GridSample", domain=MICROSOFT)(images.grid_sample)
op("MatMulInteger16", domain=MICROSOFT)(matmul.matmul)
op("MaxpoolWithMask", "QLinearAveragePool", domain=MICROSOFT)(pooling.pool)
op("QLinearGlobalAveragePool", domain=MICROSOFT)(pooling.global_pool)
op("Range", domain=MICROSOFT)(generators.range_)
op("Trilu", domain=MICROSOFT)(layout.trilu)


@op(
    "Affine",
    "ImageScaler",
    "MemcpyFromHost",
    "MemcpyToHost",
    "ParametricSoftplus",
    "Scale",
    "ScaledTanh",
)
@op(*_SAME_SHAPE.split(), domain=MICROSOFT)
def same_shape(_node: Call, x: Tensor) -> Tensor:
    return x.with_shape(x.shape) if isinstance(x, Tensor) else x


@op("Crop")
def crop(node: Call, x: Tensor, *, border: Sequence[int] = (), scale: Sequence[int] = ()) -> Tensor:
    batch, channels, height, width = node.unpack(x, 4)
    node.length(ATTRIBUTE_VALUE, "`border`", len(border), 4, "left, top, right and bottom")
    left, top, right, bottom = border
    return shaped(batch, channels, *(scale or (height - top - bottom, width - left - right)))


@op("BiasGelu", "FastGelu", domain=MICROSOFT)
def bias_gelu(node: Call, x: Tensor, bias: Tensor | None) -> Tensor:
    if x.shape:
        node.expect(OPERAND_SHAPE, bias, "one bias per feature", x.shape[-1])
    return Tensor(None, x.shape)


@op("BiasSplitGelu", domain=MICROSOFT)
def bias_split_gelu(node: Call, x: Tensor, bias: Tensor) -> Tensor:
    batch, steps, features = node.unpack(x, 3)
    node.expect(OPERAND_SHAPE, bias, "one bias per feature", features)
    return shaped(batch, steps, head_size(node, x, features, 2))


@op("BiasDropout", domain=MICROSOFT, traits=dropping(ratio=3, training=4))
def bias_dropout(_node: Call, x: Tensor) -> list[Tensor]:
    return [Tensor(None, x.shape)] * 2


@op("SkipLayerNormalization", "SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def skip_layer_normalization(
    node: Call, x: Tensor, skip: Tensor, *vectors: Tensor | None
) -> list[Tensor]:
    node.rank(x, 2, 3)
    node.broadcast_onto(skip, x.dims, "`input`")
    per_channel(node, x.dims[-1], *vectors)
    statistics = shaped(*x.dims[:-1], 1)
    return [shaped(*x.dims), statistics, statistics, shaped(*x.dims)]


@op("GroupNorm", "SkipGroupNorm", domain=MICROSOFT)
def group_norm(
    node: Call, x: Tensor, gamma: Tensor, beta: Tensor, *, channels_last: int
) -> list[Tensor]:
    dims = node.unpack(x, 4)
    per_channel(node, dims[-1 if channels_last else 1], gamma, beta)
    return [shaped(*dims)] * 2


@op("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul", domain=MICROSOFT)
def fused_matmul(node: Call, a: Tensor, b: Tensor) -> Tensor:
    def arranged(tensor: Tensor, side: str) -> Tensor:
        axes = list(range(tensor.rank))
        if node.attributes.get(f"transBatch{side}") and tensor.rank > 2:
            axes = [*axes[1:-1], 0, axes[-1]]
        if node.attributes.get(f"trans{side}"):
            axes[-2:] = axes[-2:][::-1]
        return tensor if axes == sorted(axes) else transpose(tensor, axes)

    return shaped(*matmul.product_shape(node, arranged(a, "A"), arranged(b, "B")))


@op("GemmFastGelu", domain=MICROSOFT)
def gemm_fast_gelu(node: Call, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    return bias_gelu(node, matmul.matmul(node, x, w), bias)


@op("FusedConv", domain=MICROSOFT)
def fused_conv(
    node: Call, x: Tensor, w: Tensor, bias: Tensor | None, addend: Tensor | None
) -> Tensor:
    shape = convolve(node, x, w, bias)
    node.expect(CONV, addend, "an addend of the output's shape", *shape)
    return shaped(*shape)


@op("NhwcFusedConv", domain=MICROSOFT)
def nhwc_fused_conv(node: Call, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    return shaped(*convolve(node, x, w, bias, channels_last=True))


@op("NhwcConv", domain=MICROSOFT)
def nhwc_conv(node: Call, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    node.rank(w, least=3)
    filters_first = transpose(w, [0, w.rank - 1, *range(1, w.rank - 1)])
    return nhwc_fused_conv(node, x, filters_first, bias)


@op("NhwcMaxPool", domain=MICROSOFT)
def nhwc_max_pool(node: Call, x: Tensor, *, kernel_shape: Sequence[int]) -> list[Tensor]:
    return pooling.pool(node, x, kernel_shape=kernel_shape, channels_last=1)


@op("ExpandDims", domain=MICROSOFT)
def expand_dims(node: Call, x: Tensor, axis: Tensor) -> Tensor:
    if not isinstance(axis.scalar, int):
        raise UndecidedError
    return layout.unsqueeze(node, x, axis.reshaped([1]))


@op("CDist", domain=MICROSOFT)
def cdist(node: Call, a: Tensor, b: Tensor) -> Tensor:
    rows, features = node.unpack(a, 2)
    return shaped(rows, node.expect(OPERAND_SHAPE, b, "points of one size", None, features)[0])


@op("MurmurHash3", domain=MICROSOFT)
def murmur_hash(_node: Call, x: Tensor, *, positive: int) -> Tensor:
    return Tensor("uint32" if positive else "int32", x.shape)
