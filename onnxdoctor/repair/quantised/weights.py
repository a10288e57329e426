"""Quantises a float weight with a scale for each channel, a few rows at a time."""

from collections.abc import Iterator

import numpy as np

from onnxdoctor.model.arrays import CHUNK, Array
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.store import WeightStore

LEVELS = 127  # the number of int8 levels on each side of 0


def channel_axis(reader: Node, position: int, rank: int) -> int:
    """Returns the axis of a weight that holds the output channels of the node that reads it."""
    match reader.op_type.removeprefix("QLinear").removeprefix("Q").removesuffix("Integer"):
        case "Conv" | "FusedConv":
            return 0
        case "ConvTranspose" | "LSTM" | "GRU" | "RNN":
            return 1
        case "Gather":
            return int(reader.setting("axis", 0)) % rank
        case "Gemm" if position:
            return 0 if reader.setting("transB") else 1
        case "Transpose" if rank == 2:
            onward = reader.graph.readers.get(reader.outputs[0])
            return 1 - channel_axis(*onward[0], rank) if onward else 0
    return rank - 1 if position else rank - 2


def scales_of(weight: Array, axis: int, levels: int = LEVELS) -> Array:
    """Returns a scale for each channel, in a shape that broadcasts against the weight.

    No scale is below 1/1024 of the largest. A bias is divided by its channel's scale, and would
    overflow int32 in a channel that is nearly zero.
    """
    others = tuple(at for at in range(weight.ndim) if at != axis)
    peaks = [
        np.abs(rows.astype(np.float32)).max(others, keepdims=True) for _, rows in _rows(weight)
    ]
    peak: Array = np.maximum.reduce(peaks) if axis else np.concatenate(peaks)
    return (np.maximum(peak, peak.max() / 1024 or 1) / levels).astype(np.float32)


def quantised(weight: Array, scales: Array, dtype: str, store: WeightStore) -> pb.TensorProto:
    """Quantises a weight symmetrically, with a zero point of 0 for int8 and 128 for uint8."""

    def levels(part: slice, rows: Array) -> bytes:
        rounded = np.rint(rows / (scales[part] if len(scales) > 1 else scales))
        return bytes((rounded + zero_point(dtype)).astype(dtype).tobytes())

    return store.add(dtype, weight.shape, (levels(*entry) for entry in _rows(weight)))


def zero_point(dtype: str) -> int:
    return 128 if dtype == "uint8" else 0


def _rows(weight: Array) -> Iterator[tuple[slice, Array]]:
    step = CHUNK * len(weight) // weight.size + 1
    parts = (slice(start, start + step) for start in range(0, len(weight), step))
    return ((part, weight[part]) for part in parts)
