"""Inputs at the edges of their types, on which a rewrite must still give the same."""

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype


def edge_feeds(model):
    """Usual values at several sizes, and then ties, zeros, and the largest and smallest."""
    random = np.random.default_rng(0)
    for size, is_edge in ((4, False), (5, False), (6, False), (7, True), (3, True)):
        feeds = {}
        for entry in model.graph.input:
            kind = entry.type.tensor_type
            dtype = tensor_dtype_to_np_dtype(kind.elem_type)
            shape = [dim.dim_value or size for dim in kind.shape.dim]
            values = (
                random.choice(_edges(dtype), shape) if is_edge else 3 * random.normal(size=shape)
            )
            feeds[entry.name] = np.asarray(abs(values) if dtype.kind == "u" else values).astype(
                dtype
            )
        yield feeds


def _edges(dtype):
    if dtype.kind in "iu":
        ends = np.iinfo(dtype)
        return np.array([ends.min + 1, ends.max, ends.max - 1, ends.max // 3, 0, 1], dtype)
    return np.array([0.0, -0.0, 1, 1, -1, 0.5, 1e-20, 30, -30, 1e4])


def assert_alike(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6 * scale)
        else:
            np.testing.assert_array_equal(ours, theirs)
