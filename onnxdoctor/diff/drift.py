"""How far two weights of one shape lie apart, a piece at a time. Importing this loads numpy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from onnxdoctor.diff.results import Drift
from onnxdoctor.diff.weights import Weight, number
from onnxdoctor.model import arrays, dtypes, tensors
from onnxdoctor.model.onnx_api import pb

Array = np.ndarray[Any, Any]


class Measured(NamedTuple):
    drift: Drift
    old: str  # the element that changed most
    new: str


def measure(a: Weight, b: Weight) -> Measured | None:
    """None where the data is faulty or out of reach."""
    seen = changed = position = 0
    largest, old, new = 0.0, "", ""
    for ours, theirs in _in_step(_pieces(a), _pieces(b)):
        (moved,) = np.nonzero((ours != theirs) & ((ours == ours) | (theirs == theirs)))
        if moved.size:
            gaps = _gaps(ours[moved], theirs[moved])
            worst = int(gaps.argmax())
            if gaps[worst] > largest:
                at = int(moved[worst])
                largest, position = float(gaps[worst]), seen + at
                old, new = _spelled(ours.item(at), a), _spelled(theirs.item(at), b)
        seen, changed = seen + ours.size, changed + moved.size
    if seen != a.size or not seen:
        return None
    index = tuple(map(int, np.unravel_index(position, a.shape)))
    return Measured(Drift(seen, changed, largest, index), old, new)


def _spelled(value: Any, weight: Weight) -> str:
    return number(value, weight.dtype) if isinstance(value, float) else repr(value)[:40]


def _gaps(a: Array, b: Array) -> Array:
    """Infinite where there is no distance to speak of, as between a number and NaN."""
    if a.dtype.kind in "OSU":
        return np.full(a.size, np.inf)
    if a.dtype.kind in "iu":  # exact, since unsigned arithmetic wraps
        return np.subtract(np.maximum(a, b).astype(np.uint64), np.minimum(a, b).astype(np.uint64))
    wide = np.complex128 if a.dtype.kind == "c" else np.float64
    with np.errstate(all="ignore"):
        gaps = np.abs(a.astype(wide) - b.astype(wide))
    return np.where(np.isnan(gaps), np.inf, gaps)


def _pieces(weight: Weight) -> Iterator[Array]:
    """In types that numpy can compute with."""
    dtype = dtypes.BY_NAME.get(weight.dtype)
    extent = weight.content()
    if dtype is None or extent is None:
        return
    parts: Iterator[pb.TensorProto] = iter([weight.tensor])
    if dtype.bits in (2, 4) and extent.length == tensors.needed_entries(weight.tensor):
        per_byte = 8 // dtype.bits  # packed tensors too are unpacked only a chunk at a time
        parts = (
            pb.TensorProto(data_type=dtype.code, dims=[len(chunk) * per_byte], raw_data=chunk)
            for chunk in extent.chunks()
        )
    left = weight.size
    for part in parts:
        for piece in arrays.pieces(part, weight.model):
            narrow = not dtype.packing and piece.dtype.kind not in "cOSU"
            wide = np.float32 if dtype.name in dtypes.FLOATS else np.int8
            yield (piece.astype(wide) if narrow else piece)[:left]
            left -= piece.size


def _in_step(a: Iterator[Array], b: Iterator[Array]) -> Iterator[tuple[Array, Array]]:
    step = 1 << 18  # elements; it bounds the temporary arrays
    ours, theirs = next(a, None), next(b, None)
    while ours is not None and theirs is not None:
        size = min(ours.size, theirs.size, step)
        yield ours[:size], theirs[:size]
        ours = ours[size:] if size < ours.size else next(a, None)
        theirs = theirs[size:] if size < theirs.size else next(b, None)
