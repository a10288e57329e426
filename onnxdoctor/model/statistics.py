"""What a tensor holds, in a few numbers."""

from collections.abc import Iterable
from math import inf
from typing import Annotated, NamedTuple

import numpy as np

from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, stored_chunks
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import element_count
from onnxdoctor.support.records import Count, Hidden, Key, Unbounded, exported


class Statistics(NamedTuple):
    """The range of some numbers, and how many of them are not finite."""

    finite: Hidden[int] = 0
    nans: Annotated[Count, Key("nan")] = 0
    """How many elements are NaN."""
    positive: Hidden[int] = 0  # how many are Inf
    negative: Hidden[int] = 0  # how many are -Inf
    least: Annotated[Unbounded | None, Key("min")] = None
    """The least of the finite elements; null if there are none."""
    greatest: Annotated[Unbounded | None, Key("max")] = None
    """The greatest of the finite elements; null if there are none."""
    mean: Unbounded | None = None
    """The mean of the finite elements; null if there are none."""

    @exported
    def infs(self) -> Annotated[Count, Key("inf")]:
        """How many elements are infinite, of either sign."""
        return self.positive + self.negative

    @property
    def total(self) -> int:
        return self.finite + self.nans + self.infs


@np.errstate(all="ignore")
def measure(chunks: Iterable[Array]) -> Statistics:
    least, greatest, total = inf, -inf, 0.0
    count = nans = positive = negative = 0
    for chunk in chunks:
        sound = finite(chunk)
        if sound.size < chunk.size:
            nans += int(np.isnan(chunk).sum())
            positive += int((chunk == inf).sum())
            negative += int((chunk == -inf).sum())
        if sound.size:
            least, greatest = min(least, sound.min().item()), max(greatest, sound.max().item())
            count, total = count + sound.size, total + float(sound.sum(dtype=np.float64))
    extremes = (least, greatest, total / count) if count else ()
    return Statistics(count, nans, positive, negative, *extremes)


def of_weight(tensor: pb.TensorProto, model: Model) -> Statistics:
    """Empty unless it holds floats."""
    is_real = dtypes.name_of(tensor.data_type) in dtypes.FLOATS
    return measure(stored_chunks(tensor, model) if is_real else ())


def finite(chunk: Array) -> Array:
    if chunk.dtype.kind != "f" or (sound := np.isfinite(chunk)).all():
        return chunk
    kept: Array = chunk[sound]
    return kept


def is_subnormal(chunk: Array) -> Array:
    """For each element of an array of float32."""
    found: Array = (chunk != 0) & (np.abs(chunk) < np.finfo(np.float32).tiny)
    return found


def subnormal_share(tensor: pb.TensorProto, model: Model) -> float:
    """0 unless the tensor is of float32."""
    parts = stored_chunks(tensor, model) if tensor.data_type == pb.TensorProto.FLOAT else ()
    return sum(int(is_subnormal(chunk).sum()) for chunk in parts) / max(element_count(tensor), 1)
