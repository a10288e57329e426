"""Normalisations."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.arity import ARITY
from onnxdoctor.inference.rules.shapes.norm_parameter import NORM_PARAMETER
from onnxdoctor.symbolic import Dim


def per_channel(node: Call, channels: Dim | None, *parameters: Tensor | None) -> Dim:
    for parameter in filter(None, parameters):
        (channels,) = node.expect(NORM_PARAMETER, parameter, "one value per channel", channels)
    assert channels is not None
    return channels


def check_groups(node: Call, x: Tensor, axis: int, groups: int, attribute: str) -> None:
    if x.shape is not None and node.divide(x.shape[axis], groups) is None:
        raise node.fault(
            NORM_PARAMETER,
            f"{show(x.shape[axis])} channels do not split into {groups} groups",
            f"make `{attribute}` a divisor of the channels",
            (x, [axis]),
        )


@op("BatchNormalization")
def batch_normalization(
    node: Call, x: Tensor, *parameters: Tensor, spatial: int = 1, training_mode: int | None = None
) -> list[Tensor]:
    if training_mode is not None and node.outputs != (3 if training_mode else 1):
        raise node.fault(
            ARITY,
            f"with `training_mode` = {training_mode}, the node cannot have {node.outputs} outputs",
            "it has three in training mode, and one otherwise",
        )
    node.rank(x, least=1)
    if not spatial:
        return [Tensor(None, x.shape)]
    channels = per_channel(node, None if x.shape is None else (*x.shape, 1)[1], *parameters)
    return [Tensor(None, x.shape), *[shaped(channels)] * 4]


@op("InstanceNormalization", thorough=True)
def instance_normalization(node: Call, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    node.rank(x, least=3)
    per_channel(node, None if x.shape is None else x.shape[1], scale, bias)
    return Tensor(None, x.shape)


@op("GroupNormalization", thorough=True)
def group_normalization(
    node: Call, x: Tensor, scale: Tensor, bias: Tensor, *, num_groups: int
) -> Tensor:
    node.positive(num_groups=num_groups)
    node.rank(x, least=2)
    check_groups(node, x, 1, num_groups, "num_groups")
    if node.version >= 21:
        per_channel(node, None if x.shape is None else x.shape[1], scale, bias)
    for parameter in (scale, bias) if node.version < 21 else ():
        node.expect(NORM_PARAMETER, parameter, "one value per group before opset 21", num_groups)
    return Tensor(None, x.shape)


@op("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization", thorough=True)
def layer_normalization(
    node: Call, x: Tensor, scale: Tensor, bias: Tensor | None, *, axis: int
) -> list[Tensor]:
    stash = node.dtype("stash_type")
    if x.shape is None:
        return [Tensor(), Tensor(stash), Tensor(stash)]
    axis = node.axis(axis, x.rank, x)
    for parameter in (scale, bias):
        node.broadcast_onto(parameter, x.shape, "`X`", NORM_PARAMETER)
    statistics = Tensor(stash, (*x.shape[:axis], *[1] * (x.rank - axis)))
    return [shaped(*x.shape), statistics, statistics]


@op("MeanVarianceNormalization", thorough=True)
def mean_variance_normalization(node: Call, x: Tensor, *, axes: Sequence[int] = ()) -> Tensor:
    for axis in axes if x.shape is not None else ():
        node.axis(axis, x.rank, x)
    return Tensor(None, x.shape)


@op("LRN")
def lrn(node: Call, x: Tensor, *, size: int) -> Tensor:
    node.positive(size=size)
    node.rank(x, least=2)
    return Tensor(None, x.shape)
