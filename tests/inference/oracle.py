"""What onnxruntime makes of a model whose input sizes are all numbers."""

import numpy as np
from onnx import helper

from tests.support import session


def real_shapes(model):
    """The shape of each output, a list of them for a sequence; None if it is refused."""
    types = {declared.name: declared.type.tensor_type for declared in model.graph.input}
    feeds = {
        name: np.ones(
            [d.dim_value for d in t.shape.dim], helper.tensor_dtype_to_np_dtype(t.elem_type)
        )
        for name, t in types.items()
    }
    try:
        results = session(model).run(None, feeds)
    except Exception:  # noqa: BLE001 (its errors share no other base)
        return None
    return [[item.shape for item in r] if isinstance(r, list) else r.shape for r in results]
