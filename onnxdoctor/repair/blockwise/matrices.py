"""Finds, for each MatMulNBits node, the reference's weight matrix that it was made from.

Quantisers rename nodes and weights, so the two are matched by their values.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from onnxdoctor.model import constants, dtypes, tensors
from onnxdoctor.model.arrays import Array, to_array, widened
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.repair.blockwise.quantiser import Scheme

CORNER = 16  # the number of leading rows and columns that are compared
ALIKE = 0.9  # the correlation above which two corners match; rounding to 4 bits leaves about 0.99
GROUP_INDEX = 4  # the position of `g_idx`, the input that assigns rows to other blocks


@dataclass
class Matrix:
    """A float weight of the reference, with the nodes that use it in both models."""

    weight: Array  # one row for each input feature
    products: list[Node]  # the reference's MatMul and Gemm nodes that read it
    nodes: list[Node] = field(default_factory=list)  # the MatMulNBits nodes that replaced them

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.nodes[0].setting("bits", 4), self.nodes[0].setting("block_size"))

    @cached_property
    def scale_type(self) -> str:
        return str(dtypes.name_of(_stored(self.nodes[0])[self.nodes[0].inputs[2]].data_type))

    @property
    def size(self) -> int:
        """The bytes that the matrix takes in the quantised model."""
        stored = {name: t for node in self.nodes for name, t in _stored(node).items()}
        return sum(map(tensors.needed_entries, stored.values()))


def has_blocks(model: Model) -> bool:
    return any(node.op_type == "MatMulNBits" for node in model.operators)


def matrices_of(model: Model, reference: Model) -> list[Matrix]:
    by_weight: dict[object, Matrix] = {}
    for node in reference.nodes:
        for key, weight in _weight_of(node):
            by_weight.setdefault(key, Matrix(weight, [])).products.append(node)
    corners = [
        (matrix, _directions(matrix.weight[:CORNER, :CORNER])) for matrix in by_weight.values()
    ]
    for node in (node for node in model.nodes if node.op_type == "MatMulNBits"):
        shape = node.setting("K"), node.setting("N")
        if (levels := _corner_of(node)) is not None:
            ours = _directions(levels)
            alike = [
                (np.abs((ours * theirs).sum(0)).mean(), m)
                for m, theirs in corners
                if m.weight.shape == shape
            ]
            likeness, matrix = max(alike, key=lambda pair: pair[0], default=(0, None))
            if matrix and likeness > ALIKE:
                matrix.nodes.append(node)
    return [matrix for matrix in by_weight.values() if matrix.nodes]


def _weight_of(node: Node) -> Iterator[tuple[object, Array]]:
    """Yields the constant float weight of a MatMul or Gemm, if it has one, with a key for it.

    Transposes are followed, since a tied output head reads the embedding table through one.
    """
    if node.op_type not in ("MatMul", "Gemm") or node.domain or node.setting("transA", 0):
        return
    name, is_flipped = node.inputs[1], bool(node.setting("transB", 0))
    while (home := node.graph.resolve(name)) and (maker := home.producers.get(name)):
        if maker.op_type not in ("Transpose", "Identity", "Cast"):
            break
        name, is_flipped = maker.inputs[0], is_flipped != (maker.op_type == "Transpose")
    tensor = constants.named(node.graph, name)
    is_float = tensor and dtypes.name_of(tensor.data_type) in dtypes.FLOATS
    if tensor and is_float and len(tensor.dims) == 2 and node.setting("alpha", 1) == 1:
        with suppress(ValueError):  # `check` reports faulty data
            weight = to_array(tensor, node.graph.model)
            yield (home, name, is_flipped), weight.T if is_flipped else weight


def _stored(node: Node) -> dict[str, pb.TensorProto]:
    """Returns a MatMulNBits node's quantised weight, scales and zero points, by name."""
    found = {name: constants.named(node.graph, name) for name in node.inputs[1:4] if name}
    return {name: tensor for name, tensor in found.items() if tensor}


def _corner_of(node: Node) -> Array | None:
    """Unpacks the corner of a MatMulNBits node's weight. Returns None for an unknown layout."""
    bits, stored = node.setting("bits", 4), _stored(node)
    is_plain = (
        not any(node.inputs[GROUP_INDEX : GROUP_INDEX + 1]) and {*node.inputs[1:3]} <= stored.keys()
    )
    if bits not in (4, 8) or not is_plain or node.setting("weight_prepacked", 0):
        return None
    packed = to_array(stored[node.inputs[1]], node.graph.model).reshape(node.setting("N"), -1)[
        :CORNER, :CORNER
    ]
    levels = (
        packed if bits == 8 else np.stack([packed & 15, packed >> 4], -1).reshape(len(packed), -1)
    )
    return np.asarray(levels[:, : min(CORNER, node.setting("K"))].T)


def _directions(corner: Array) -> Array:
    """Centres and normalises each column, which cancels its zero point and its scale."""
    centred = widened(corner).astype(np.float64)
    centred -= centred.mean(0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(1e-30))
