"""onnxruntime's fused normalisations."""

from __future__ import annotations

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.ops.alternatives import expect_any
from onnxdoctor.inference.ops.normalization import check_groups, per_channel
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.norm_parameter import NORM_PARAMETER
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.model.schemas import MICROSOFT
from onnxdoctor.symbolic import is_equal


@op("SkipLayerNormalization", "SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def skip_layer_normalization(
    node: Call, x: Tensor, skip: Tensor, *vectors: Tensor | None
) -> list[Tensor]:
    node.rank(x, 2, 3)
    rows = x.dims[-2:]
    expect_any(node, OPERAND_SHAPE, skip, "the last two sizes of `input`", rows, (None, *rows))
    if skip.shape and skip.rank == x.rank == 3:
        have, want = skip.dims[0], x.dims[0]
        if is_equal(have, want) is False and is_equal(have, 1) is False:
            message = f"`skip` has a batch of {show(have)}, and `input` of {show(want)}"
            node.tolerate(message, "give `skip` the same batch, or one of 1", (skip, [0]), (x, [0]))
    per_channel(node, x.dims[-1], *vectors)
    statistics = shaped(*x.dims[:-1], 1)
    return [shaped(*x.dims), statistics, statistics, shaped(*x.dims)]


@op("GroupNorm", "SkipGroupNorm", domain=MICROSOFT)
def group_norm(
    node: Call,
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    _skip: Tensor | None,
    bias: Tensor | None,
    *,
    groups: int,
    channels_last: int,
) -> list[Tensor]:
    node.positive(groups=groups)
    dims, axis = node.unpack(x, 4), 3 if channels_last else 1
    check_groups(node, x, axis, groups, "groups")
    per_channel(node, dims[axis], gamma, beta, bias)
    return [shaped(*dims)] * 2


@op("GatedRMSNorm", domain=MICROSOFT)
def gated_rms_norm(node: Call, x: Tensor, scale: Tensor, gate: Tensor) -> Tensor:
    node.rank(x, least=1)
    node.expect(OPERAND_SHAPE, gate, "a gate of the input's shape", *x.dims)
    if scale.shape and node.divide(x.dims[-1], scale.size) is None:
        raise node.fault(
            NORM_PARAMETER,
            f"{show(x.dims[-1])} features do not split into groups of {show(scale.size)}",
            "give one scale per feature of a group",
            (x, [-1]),
            (scale, [0]),
        )
    return x.with_shape(x.shape)
