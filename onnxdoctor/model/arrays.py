"""Stored tensors as numpy arrays, a piece at a time. Importing this loads numpy."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import Any, NamedTuple

import numpy as np

from onnxdoctor.model import dtypes, tensors
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb


def pieces(tensor: pb.TensorProto, model: Model) -> Iterator[np.ndarray[Any, Any]]:
    """Flat runs of the elements, in order. Nothing where the data is faulty or out of reach."""
    dtype = dtypes.BY_CODE.get(tensor.data_type)
    if dtype is None:
        return
    extent = tensors.raw_extent(tensor, model)
    if extent is not None and dtype.bits >= 8:
        if extent.length == tensors.needed_entries(tensor):
            if not dtype.packing and "complex" not in dtype.name:
                import ml_dtypes  # noqa: F401 - it teaches numpy the narrow types' names
            yield from (np.frombuffer(chunk, dtype.name) for chunk in extent.chunks())
        return
    from onnx import numpy_helper

    try:
        yield numpy_helper.to_array(tensors.loaded(tensor, model)).ravel()
    except (ValueError, TypeError):
        return


class Census(NamedTuple):
    total: int = 0
    nans: int = 0
    positive: int = 0  # infinities
    negative: int = 0
    least: float = inf  # of the finite elements
    greatest: float = -inf


def census(tensor: pb.TensorProto, model: Model) -> Census | None:
    """None unless the tensor holds floats."""
    if dtypes.name_of(tensor.data_type) not in dtypes.FLOATS:
        return None
    found = Census()
    for piece in pieces(tensor, model):
        values = piece if piece.itemsize >= 4 else piece.astype(np.float32)
        sound = np.isfinite(values)
        finite, others = (values, values[:0]) if sound.all() else (values[sound], values[~sound])
        found = Census(
            found.total + values.size,
            found.nans + int(np.isnan(others).sum()),
            found.positive + int((others == inf).sum()),
            found.negative + int((others == -inf).sum()),
            min(found.least, float(finite.min(initial=inf))),
            max(found.greatest, float(finite.max(initial=-inf))),
        )
    return found
