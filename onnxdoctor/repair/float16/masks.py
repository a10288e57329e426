"""Clamps the constants that stand for infinity, in masks and limits, to the range of float16."""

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

HUGE = 6e4  # the magnitude from which a number counts as a mask; this includes the lowest float16
BOUNDLESS = 1e30  # a limit of Clip, Min or Max below this may be meant, and is left alone
_FLOATS = {1: "float32", 10: "float16"}


def clamped(analysis: Analysis, store: WeightStore) -> tuple[Model, list[str]]:
    """Returns a copy with the masks and limits clamped, and the names of the changed constants."""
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
        # A scalar that equals a mask's value is clamped with the mask, since the two may be
        # compared. A limit only has to stay out of reach, so it becomes the largest float16.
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
    """Yields the values that reach a Softmax or an attention operator element by element."""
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
    """Returns a constant's least and greatest elements, where they are large enough for a mask."""
    found = statistics.of_weight(stored.proto, stored.graph.model)
    return {n for n in (found.least, found.greatest) if n is not None and abs(n) >= HUGE}


def _clamp(stored: tensors.Stored, limit: float, store: WeightStore) -> None:
    tensor, dtype = stored.proto, _FLOATS[stored.proto.data_type]
    chunks = (
        np.where((abs(chunk) >= HUGE) & (abs(chunk) < inf), np.copysign(limit, chunk), chunk)
        for chunk in stored_chunks(tensor, stored.graph.model)
    )
    replace_data(tensor, store.add(dtype, tensor.dims, (c.astype(dtype).tobytes() for c in chunks)))
