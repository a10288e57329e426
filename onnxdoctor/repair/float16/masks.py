"""Brings the numbers that stand for infinity into the range of float16."""

from collections.abc import Iterator
from math import inf

import numpy as np

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.masks import HALF_MASK
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Value
from onnxdoctor.model import statistics, tensors
from onnxdoctor.model.arrays import stored_chunks
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.store import WeightStore, replace_data
from onnxdoctor.rewrite.rounding import LARGEST

HUGE = 6e4  # the lowest float16 is a mask too
BOUNDLESS = 1e30  # a limit below this may be meant
_FLOATS = {1: "float32", 10: "float16"}


def clamped(analysis: Analysis, store: WeightStore) -> tuple[Model, list[str]]:
    """A copy, and the names of the constants that it changes."""
    model, masks = analysis.model, {value.name for value in _before_softmax(analysis)}
    found = {
        index: _extremes(stored)
        for index, stored in enumerate(tensors.stored_tensors(model))
        if stored.proto.data_type in _FLOATS and not stored.sparse
        if stored.name in masks or tensors.element_count(stored.proto) == 1
    }
    copy, names = model.copy(), []
    entries = [*tensors.stored_tensors(copy)]
    known = {n for index, numbers in found.items() if entries[index].name in masks for n in numbers}
    for index, numbers in found.items():
        stored = entries[index]
        readers = {node.op_type for node, _ in stored.graph.readers.get(stored.name, ())}
        # A mask may be compared with its own number, and a limit only has to be out of reach.
        is_limit = readers <= {"Clip", "Min", "Max"} and not (
            stored.name in masks and "Max" in readers
        )
        limit = LARGEST if is_limit else -HALF_MASK
        is_far = min(map(abs, numbers), default=0) >= BOUNDLESS
        is_mask = (
            is_far if is_limit else numbers <= known
        ) and stored.name not in stored.graph.inputs
        if is_mask and any(abs(number) > limit for number in numbers):
            _clamp(stored, limit, store)
            names.append(stored.name)
    return copy.reindexed(), names


def _before_softmax(analysis: Analysis) -> Iterator[Value]:
    """What reaches the scores of an attention element by element."""
    ends = (v for v in analysis.visits() if v.node.op_type.endswith(("Softmax", "Attention")))
    seen = dict.fromkeys(waiting := [value for visit in ends for value in visit.operands if value])
    for value in waiting:
        yield value
        if isinstance(maker := value.maker, Node) and (
            (traits := traits_of(maker)).elementwise
            or traits.rearranges
            or maker.op_type == "Trilu"
        ):
            for source in value.sources[:1] if maker.op_type in ("Div", "Pow") else value.sources:
                if source and source not in seen:
                    seen[source] = None
                    waiting.append(source)


def _extremes(stored: tensors.Stored) -> set[float]:
    found = statistics.of_weight(stored.proto, stored.graph.model)
    return {n for n in (found.least, found.greatest) if n is not None and abs(n) >= HUGE}


def _clamp(stored: tensors.Stored, limit: float, store: WeightStore) -> None:
    tensor, dtype = stored.proto, _FLOATS[stored.proto.data_type]
    chunks = (
        np.where((abs(chunk) >= HUGE) & (abs(chunk) < inf), np.copysign(limit, chunk), chunk)
        for chunk in stored_chunks(tensor, stored.graph.model)
    )
    replace_data(tensor, store.add(dtype, tensor.dims, (c.astype(dtype).tobytes() for c in chunks)))
