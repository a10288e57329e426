"""Fourier transforms and their windows."""

from __future__ import annotations

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.operand_value import OPERAND_VALUE
from onnxdoctor.inference.rules.shapes.axis import AXIS
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.rules.shapes.window import WINDOW
from onnxdoctor.inference.sized import no_products
from onnxdoctor.symbolic import Dim, at_least, equal, floordiv, lower


def _count(node: Call, operand: Tensor, least: int = 1) -> Dim:
    node.single(operand)
    if operand.scalar is None:
        return node.size_from(operand)
    if not node.require(at_least(operand.scalar, least)):
        raise node.fault(
            OPERAND_VALUE, f"{node.name(operand)} is {show(operand.scalar)}", f"use {least} or more"
        )
    return node.size(operand.scalar, operand)


def _check_components(node: Call, signal: Tensor, *, real_only: bool) -> None:
    parts = signal.dims[-1]
    if not node.require(equal(parts, 1), *([] if real_only else [equal(parts, 2)])):
        raise node.fault(
            OPERAND_SHAPE,
            f"the signal's last axis has size {show(parts)}",
            "a one-sided transform takes a real signal, where it is 1"
            if real_only and parts == 2
            else "it is 1 for a real signal, and 2 for a complex one",
            (signal, [-1]),
        )


@op("DFT", thorough=True, macs=no_products)
def dft(
    node: Call,
    x: Tensor,
    length: Tensor | None,
    axis: Tensor | None,
    *,
    inverse: int,
    onesided: int,
) -> Tensor:
    node.single(axis)
    node.rank(x, least=2)
    _check_components(node, x, real_only=bool(onesided and not inverse))
    dims = [*x.dims[:-1], 1 if onesided and inverse else 2]
    along = -2 if axis is None else axis.scalar
    if not isinstance(along, int):
        return shaped(
            *(node.size_from(axis) if onesided or length else d for d in dims[:-1]), dims[-1]
        )
    along = node.axis(along, x.rank, x)
    if along == x.rank - 1:
        raise node.fault(
            AXIS,
            "the last axis holds the real and imaginary parts",
            "transform an earlier axis",
            (x, [-1]),
        )
    natural = 2 * (dims[along] - 1) if onesided and inverse else dims[along]
    size = _count(node, length) if length else natural
    dims[along] = floordiv(size, 2) + 1 if onesided and not inverse else size
    return shaped(*dims)


@op("STFT", thorough=True, macs=no_products)
def stft(
    node: Call,
    signal: Tensor,
    hop: Tensor,
    window: Tensor | None,
    frame: Tensor | None,
    *,
    onesided: int,
) -> Tensor:
    if signal.shape is not None and signal.rank == 2:
        node.tolerate(
            "STFT takes a signal of rank 3, not 2", "add a last axis of size 1", (signal, [0, 1])
        )
        batch, samples = signal.shape
    else:
        batch, samples, _ = node.unpack(signal, 3)
        if signal.shape is not None:
            _check_components(node, signal, real_only=False)
    stride = _count(node, hop)
    length = _count(node, frame) if frame else None
    if window:
        (length,) = node.expect(OPERAND_SHAPE, window, "a window as long as a frame", length)
    length = samples if length is None else length
    if not node.require(at_least(samples, length)):
        raise node.fault(
            WINDOW,
            f"a frame spans {show(length)} samples, but the signal has only {show(samples)}",
            "pad the signal, or use shorter frames",
            (signal, [1]),
        )
    frames = floordiv(samples - length, stride) + 1 if lower(stride) > 0 else node.size_from(hop)
    return shaped(batch, frames, floordiv(length, 2) + 1 if onesided else length, 2)


@op("HannWindow", "HammingWindow", "BlackmanWindow")
def window_function(node: Call, size: Tensor) -> Tensor:
    return Tensor(node.dtype("output_datatype"), (_count(node, size, 0),))


@op("MelWeightMatrix")
def mel_weight_matrix(node: Call, bins: Tensor, length: Tensor, *others: Tensor) -> Tensor:
    node.single(*others)
    return Tensor(
        node.dtype("output_datatype"), (floordiv(_count(node, length), 2) + 1, _count(node, bins))
    )
