"""onnxruntime's fused operators, and its copies of standard ones."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.elements import transpose
from onnxdoctor.inference.facts import Tensor, UndecidedError, product, shaped
from onnxdoctor.inference.ops import generators, images, indexing, layout, matmul, pooling
from onnxdoctor.inference.ops.attention import head_size
from onnxdoctor.inference.ops.convolution import conv_macs, convolve
from onnxdoctor.inference.ops.matmul import product_macs, row_macs
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.conv import CONV
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.sized import Sized, no_products
from onnxdoctor.inference.traits import READS_NEIGHBOURS, dropping
from onnxdoctor.model.schemas import MICROSOFT
from onnxdoctor.symbolic import Dim, at_least, floordiv

op("FusedGemm", domain=MICROSOFT, macs=product_macs)(matmul.gemm)
op("GatherND", domain=MICROSOFT)(indexing.gather_nd)
op("MatMulInteger16", domain=MICROSOFT, macs=product_macs)(matmul.matmul)
op("MaxpoolWithMask", domain=MICROSOFT)(pooling.pool)
op("Range", domain=MICROSOFT)(generators.range_)
op("Trilu", domain=MICROSOFT)(layout.trilu)


@op("Affine", "MemcpyFromHost", "MemcpyToHost", "ParametricSoftplus", "Scale", "ScaledTanh")
@op("BiasSoftmax", "BranchwiseRMSNorm", "Gelu", "QuickGelu", domain=MICROSOFT)
def same_shape(_node: Call, x: Tensor) -> Tensor:
    return x.with_shape(x.shape) if isinstance(x, Tensor) else x


@op("Crop")
def crop(node: Call, x: Tensor, *, border: Sequence[int] = (), scale: Sequence[int] = ()) -> Tensor:
    batch, channels, height, width = node.unpack(x, 4)
    node.length(ATTRIBUTE_VALUE, "`border`", len(border), 4, "left, top, right and bottom")
    left, top, right, bottom = border
    inside = (height - top - bottom, width - left - right)
    if scale:
        node.length(ATTRIBUTE_VALUE, "`scale`", len(scale), 2, "a height and a width")
    margins = (height - top - scale[0], width - left - scale[1]) if scale else inside
    for axis, margin in enumerate(margins, 2):
        if not node.require(at_least(margin, 0)):
            message = f"the crop does not fit in axis {axis}"
            raise node.fault(OPERAND_SHAPE, message, "crop less, or pad the input", (x, [axis]))
    return shaped(batch, channels, *(scale or inside))


@op("ImageScaler")
def image_scaler(node: Call, x: Tensor, *, bias: Sequence[float] = ()) -> Tensor:
    node.rank(x, least=4)
    if bias:
        why = "one value in `bias` per channel"
        node.expect(OPERAND_SHAPE, x, why, None, len(bias), *x.dims[2:])
    return shaped(*x.dims[:4])  # the kernel drops any further axes


@op("GridSample", domain=MICROSOFT)
def grid_sample(node: Call, x: Tensor, grid: Tensor) -> Tensor:
    return x.with_shape(images.grid_sample(node, x, grid).shape)


@op("Inverse", domain=MICROSOFT, macs=no_products)
def inverse(node: Call, x: Tensor) -> Tensor:
    matmul.det(node, x)
    return shaped(*x.dims)


@op("ScaledSiLU", domain=MICROSOFT)
def scaled_silu(node: Call, x: Tensor, scale: Tensor | None) -> Tensor:
    node.single(scale)
    return x.with_shape(x.shape)


def _packed_experts(node: Sized) -> dict[int, Dim]:
    bits = node.attributes.get("expert_weight_bits", 4)
    return {
        at: floordiv(
            8 * node.operand(at).size, node.attributes.get(f"fc{n}_expert_weight_bits") or bits
        )
        for n, at in enumerate((2, 5, 8), 1)
        if node.has(at)
    }


def _expert_macs(node: Sized, *, packed: bool = False) -> Dim:
    """Each token meets every weight of the `k` experts that it is routed to."""
    plain = (node.operand(at).size for at in (2, 4, 6) if node.has(at))
    each = floordiv(
        sum(_packed_experts(node).values() if packed else plain), node.operand(2).dims[0]
    )
    chosen: int = node.attributes.get("k", 1)
    return product(node.result.dims[:-1]) * chosen * each


@op("MoE", domain=MICROSOFT, macs=_expert_macs)
@op("QMoE", domain=MICROSOFT, macs=partial(_expert_macs, packed=True), packed=_packed_experts)
def mixture_of_experts(node: Call, x: Tensor, router: Tensor, weights: Tensor, *, k: int) -> Tensor:
    node.positive(k=k)
    node.rank(x, 2, 3)
    experts = weights.shape[0] if weights.shape and weights.rank == 3 else None
    why = "one score per token and expert"
    node.expect(OPERAND_SHAPE, router, why, product(x.dims[:-1]), experts)
    return x.with_shape(x.shape)


@op("BiasAdd", domain=MICROSOFT)
def bias_add(node: Call, x: Tensor, bias: Tensor, skip: Tensor) -> Tensor:
    node.expect(OPERAND_SHAPE, skip, "a residual of the input's shape", *x.dims)
    return bias_gelu(node, x, bias)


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


@op("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul", domain=MICROSOFT, macs=product_macs)
def fused_matmul(node: Call, a: Tensor, b: Tensor) -> Tensor:
    def arranged(tensor: Tensor, side: str) -> Tensor:
        axes = list(range(tensor.rank))
        if node.attributes.get(f"transBatch{side}") and tensor.rank > 2:
            axes = [*axes[1:-1], 0, axes[-1]]
        if node.attributes.get(f"trans{side}"):
            axes[-2:] = axes[-2:][::-1]
        return tensor if axes == sorted(axes) else transpose(tensor, axes)

    return shaped(*matmul.product_shape(node, arranged(a, "A"), arranged(b, "B")))


@op("GemmFastGelu", domain=MICROSOFT, macs=product_macs)
def gemm_fast_gelu(node: Call, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    return bias_gelu(node, matmul.matmul(node, x, w), bias)


@op("FusedConv", "NhwcFusedConv", domain=MICROSOFT, traits=READS_NEIGHBOURS, macs=conv_macs)
def fused_conv(
    node: Call, x: Tensor, w: Tensor, bias: Tensor | None, addend: Tensor | None
) -> Tensor:
    shape = convolve(node, x, w, bias, channels_last=node.op_type == "NhwcFusedConv")
    node.expect(CONV, addend, "an addend of the output's shape", *shape)
    return shaped(*shape)


@op("NhwcConv", domain=MICROSOFT, traits=READS_NEIGHBOURS, macs=conv_macs)
def nhwc_conv(node: Call, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    node.rank(w, least=3)
    filters_first = transpose(w, [0, w.rank - 1, *range(1, w.rank - 1)])
    return shaped(*convolve(node, x, filters_first, bias, channels_last=True))


@op("NhwcMaxPool", domain=MICROSOFT, traits=READS_NEIGHBOURS)
def nhwc_max_pool(node: Call, x: Tensor, *, kernel_shape: Sequence[int]) -> list[Tensor]:
    return pooling.pool(node, x, kernel_shape=kernel_shape, channels_last=1)


@op("ExpandDims", domain=MICROSOFT)
def expand_dims(node: Call, x: Tensor, axis: Tensor) -> Tensor:
    node.single(axis)
    if not isinstance(axis.scalar, int):
        raise UndecidedError
    return layout.unsqueeze(node, x, axis.reshaped([1]))


@op("CDist", domain=MICROSOFT, macs=row_macs)
def cdist(node: Call, a: Tensor, b: Tensor) -> Tensor:
    rows, features = node.unpack(a, 2)
    return shaped(rows, node.expect(OPERAND_SHAPE, b, "points of one size", None, features)[0])


@op("MurmurHash3", domain=MICROSOFT)
def murmur_hash(_node: Call, x: Tensor, *, positive: int) -> Tensor:
    return Tensor("uint32" if positive else "int32", x.shape)
