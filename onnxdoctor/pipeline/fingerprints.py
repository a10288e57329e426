"""A few elements of each weight: enough to tell one checkpoint from another, and quick to read."""

import re
import struct
from collections.abc import Hashable, Iterable, Iterator
from math import isclose
from typing import NamedTuple

from onnxdoctor.model import dtypes, tensors
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb

ELEMENTS = 6
LEAST_SIDE = 4  # anything narrower is more likely a constant of the architecture
_TRAINED_VECTOR = re.compile(r"\.(weight|bias)$")
_OF_QUANTISER = re.compile(r"(?i)_scales?$|zero_?point")


class Fingerprint(NamedTuple):
    name: str
    # Which weights of another file can be the same one. Exporters number their matrices anew in
    # each file, so those go by their sizes, and vectors by their names.
    kind: Hashable
    is_matrix: bool
    elements: tuple[float, ...]

    def matches(self, other: "Fingerprint") -> bool:
        """A copy in float16 is the same weight."""
        pairs = zip(self.elements, other.elements, strict=True)
        return all(isclose(a, b, rel_tol=1e-3, abs_tol=1e-4) or a != a for a, b in pairs)


def initializers_of(model: Model) -> Iterator[tuple[str, pb.TensorProto]]:
    """Exporters keep the weights there, and looking into every Constant would take much longer."""
    stored = (pair for graph in model.graphs for pair in graph.initializers)
    return ((name, tensor) for name, tensor in stored if isinstance(tensor, pb.TensorProto))


def fingerprints(model: Model) -> Iterator[Fingerprint]:
    """Of the weights in floats. A matrix is read on its diagonal, which a transposition keeps."""
    for name, tensor in initializers_of(model):
        dims, dtype = tensor.dims[:], dtypes.BY_CODE.get(tensor.data_type)
        is_weight = len(dims) == 2 or (len(dims) == 1 and _TRAINED_VECTOR.search(name))
        if not is_weight or min(dims) < LEAST_SIDE or _OF_QUANTISER.search(name):
            continue
        if dtype is None or dtype.name not in dtypes.FLOATS or not dtype.packing:
            continue
        stride = dims[1] + 1 if len(dims) == 2 else 1
        places = [stride * ((min(dims) - 1) * n // (ELEMENTS - 1)) for n in range(ELEMENTS)]
        if elements := _read(tensor, model, places, struct.Struct(f"<{dtype.packing}")):
            kind = tuple(sorted(dims)) if len(dims) == 2 else (name, *dims)
            yield Fingerprint(name, kind, len(dims) == 2, elements)


def _read(
    tensor: pb.TensorProto, model: Model, places: list[int], form: struct.Struct
) -> tuple[float, ...]:
    """Nothing where the data is faulty or out of reach."""
    extent = tensors.raw_extent(tensor, model)
    if extent is None:
        numbers = tensors.numbers(tensor, model) if tensors.is_inline(tensor) else None
        return tuple(numbers[place] for place in places) if numbers else ()
    if extent.length != tensors.needed_entries(tensor):
        return ()
    elements: list[float] = []
    with extent.open() as stream:
        for place in places:
            stream.seek(extent.offset + place * form.size)
            elements += form.unpack(stream.read(form.size))
    return tuple(elements)


def without_twin(
    ours: Iterable[Fingerprint], theirs: Iterable[Fingerprint]
) -> tuple[list[Fingerprint], int]:
    """Those of ours that match none of their kind, and how many had any to be compared with."""
    by_kind: dict[Hashable, list[Fingerprint]] = {}
    for weight in theirs:
        by_kind.setdefault(weight.kind, []).append(weight)
    exact = {weight.elements for alike in by_kind.values() for weight in alike}
    compared = [weight for weight in ours if weight.kind in by_kind]
    inexact = (weight for weight in compared if weight.elements not in exact)
    lone = [weight for weight in inexact if not any(map(weight.matches, by_kind[weight.kind]))]
    return lone, len(compared)
