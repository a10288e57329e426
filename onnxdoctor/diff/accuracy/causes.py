"""Explains why quantisation spoils a tensor: a zero scale, clipping, or too wide a range."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from onnxdoctor.diff.accuracy.sensitivity import Suspect
from onnxdoctor.diff.running.measuring import fetch
from onnxdoctor.examination.rules.runtime.quantization_loss import QUANTIZATION_LOSS
from onnxdoctor.inference.quantised import (
    FEW_LEVELS,
    SATURATED_BIAS_CURE,
    finds_its_scale,
    is_saturated,
)
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.summary import show
from onnxdoctor.support.wording import percent

CLIPPED = 0.1  # clipping is reported if it cuts off more than this share of a tensor's norm

Cause = tuple[str, str]  # what is wrong, and its remedy


def causes(suspects: Sequence[Suspect], side: Execution, count: int) -> Iterator[Finding]:
    """Yields a finding for each quantising node of the suspects whose values show a cause.

    Only the first `count` nodes of the model are looked at, since the survey added the rest. Raises
    CannotWatchError if the values cannot be computed.
    """
    nodes = {op.node: None for s in suspects for p in s.points for op in p.span.ops if op.node}
    for node in (node for node in nodes if node.index < count):
        is_weight = node.op_type == "DequantizeLinear" and node.inputs[0] in node.graph.stored
        if node.op_type in ("QuantizeLinear", "DynamicQuantizeLinear") or is_weight:
            join = _concat_before(node)
            made = node.outputs[1:] if finds_its_scale(node) else []
            names = [*filter(None, (*node.inputs, *made, *(join.inputs if join else ())))]
            [found] = fetch((side, names, {}))
            values = {n: v for n, v in found.items() if isinstance(v, np.ndarray)}
            x, scale, *zero = (values[name] for name in (*node.inputs, *made) if name)
            if is_weight:
                causes = _of_weight(x, scale, zero)
            else:
                causes = _of_activation(x.astype(np.float32), scale, zero, join, values)
            if cause := next(causes, None):
                yield Finding(QUANTIZATION_LOSS, *cause, node)


def _concat_before(node: Node) -> Node | None:
    maker = node.graph.producers.get(node.inputs[0])
    return maker if maker and maker.op_type == "Concat" else None


def _of_weight(levels: Array, scale: Array, zero: list[Array]) -> Iterator[Cause]:
    if not scale.all():
        yield "a scale of this weight is 0", "calibrate again"
    elif levels.dtype == np.int32 and is_saturated(np.abs(levels, dtype=float).max(initial=0)):
        yield "this bias is clipped at the limit of int32", SATURATED_BIAS_CURE
    elif scale.size == 1:
        centred = levels.astype(np.float32) - (zero[0].astype(np.float32) if zero else 0)
        cure = "quantise per channel, or leave this node in float"
        yield from _outlier(centred * float(scale.item()), float(scale.item()), (0, -1), cure)


def _of_activation(
    x: Array, scale: Array, zero: list[Array], join: Node | None, values: Mapping[str, Array]
) -> Iterator[Cause]:
    if not scale.all() and x.any():
        yield (
            "its scale is 0, so nothing is left",
            "calibrate again, on inputs that reach this node",
        )
    if scale.size != 1 or not scale.all() or not x.size:
        return
    step, peak = float(scale.item()), float(np.abs(x).max())
    for name in join.inputs if join else ():
        size = float(np.abs(values[name]).max(initial=0))
        if 0 < size < FEW_LEVELS * step < peak / FEW_LEVELS:
            yield (
                f"one scale of {show(step, 3)} covers values up to {show(peak, 3)}, and "
                f"`{name}`, which stays below {show(size, 3)}",
                "leave this Concat unquantised, or make its parts separate outputs",
            )
    offset = zero[0] if zero else np.zeros((), np.uint8)
    if offset.dtype.kind in "iu":
        limits = np.iinfo(offset.dtype)
        low, high = ((end - offset.item()) * step for end in (limits.min, limits.max))
        # A range from 0 stands in for a Relu, which the quantiser folds into it.
        kept = x.clip(0) if low == 0 else x
        cut = kept - kept.clip(low - step, high + step)
        if np.linalg.norm(cut) > CLIPPED * np.linalg.norm(kept):
            yield (
                f"{percent(float((cut != 0).mean()))} of the values are clipped: they reach "
                f"{show(peak, 3)}, and the range is {show(low, 3)} to {show(high, 3)}",
                "calibrate on inputs like these, or leave this node in float",
            )
    # An integer MatMul or Conv takes one scale for its activations, so the remedy cannot be a scale
    # for each channel.
    yield from _outlier(x, step, (-1, 1), "leave this value in float, and quantise only weights")


def _outlier(x: Array, step: float, axes: tuple[int, ...], cure: str) -> Iterator[Cause]:
    for axis in axes if x.ndim > 1 else ():
        peaks = np.abs(np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1)).max(1)
        typical = float(np.median(peaks))
        if len(peaks) >= 8 and typical < FEW_LEVELS * step and peaks.max() > 16 * typical > 0:
            peak, usual, scale = (show(float(n), 3) for n in (peaks.max(), typical, step))
            channel = f"channel {peaks.argmax()} of axis {axis % x.ndim}"
            yield (
                f"{channel} reaches {peak} and a typical one {usual}, under one scale of {scale}",
                cure,
            )
