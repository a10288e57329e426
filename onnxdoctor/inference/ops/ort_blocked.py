"""The blocked-channel operators that onnxruntime saves at its highest optimisation level."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.ops import pooling
from onnxdoctor.inference.ops.convolution import conv_macs
from onnxdoctor.inference.ops.windows import slide
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.conv import CONV
from onnxdoctor.inference.traits import READS_NEIGHBOURS
from onnxdoctor.symbolic import at_least

NCHWC = "com.microsoft.nchwc"
LARGEST_BLOCK = 16  # channels are padded to a block, whose size depends on the processor

op("MaxPool", "AveragePool", domain=NCHWC, traits=READS_NEIGHBOURS)(pooling.pool)
op("GlobalMaxPool", "GlobalAveragePool", domain=NCHWC)(pooling.global_pool)


@op("Conv", domain=NCHWC, traits=READS_NEIGHBOURS, macs=conv_macs)
def conv(node: Call, x: Tensor, w: Tensor, bias: Tensor | None, addend: Tensor | None) -> Tensor:
    (batch, _, *sizes), (filters, _, *kernel) = node.unpack(x, 4), node.unpack(w, 4)
    shape = (batch, filters, *slide(node, x, sizes, kernel))
    node.expect(CONV, bias, "one bias per output channel", filters)
    node.expect(CONV, addend, "an addend of the output's shape", *shape)
    return shaped(*shape)


@op("ReorderInput", domain=NCHWC)
def reorder_input(node: Call, x: Tensor, *, channels_last: int) -> Tensor:
    node.rank(x, least=3)
    batch, *sizes = x.dims
    channels = sizes.pop(-1 if channels_last else 0)
    if not isinstance(channels, int) or channels % LARGEST_BLOCK:
        channels = node.lost("the channels are padded to suit the processor")
    return shaped(batch, channels, *sizes)


@op("ReorderOutput", domain=NCHWC)
def reorder_output(node: Call, x: Tensor, *, channels: int, channels_last: int) -> Tensor:
    node.rank(x, least=3)
    node.positive(channels=channels)
    batch, padded, *sizes = x.dims
    if not node.require(at_least(padded, channels)):
        message = f"`channels` is {channels}, but the input has only {show(padded)}"
        raise node.fault(ATTRIBUTE_VALUE, message, "count them without their padding", (x, [1]))
    return shaped(batch, *sizes, channels) if channels_last else shaped(batch, channels, *sizes)


@op("Upsample", domain=NCHWC)
def upsample(node: Call, x: Tensor, *, scales: Sequence[int] = ()) -> Tensor:
    node.positive(scales=scales)
    node.length(ATTRIBUTE_VALUE, "`scales`", len(scales), x.rank, "one per axis")
    return shaped(*(size * scale for size, scale in zip(x.dims, scales, strict=True)))
