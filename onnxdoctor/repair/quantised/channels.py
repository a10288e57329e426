"""The cheapest repair of a quantised site: the same integer nodes, with per-channel scales."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from onnxdoctor.model import constants
from onnxdoctor.model.arrays import Array, dtype_of, from_array, to_array
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.store import WeightStore
from onnxdoctor.repair.quantised import weights
from onnxdoctor.repair.quantised.grafting import Graft
from onnxdoctor.repair.quantised.sites import Site
from onnxdoctor.rewrite.insert import claim_name, set_attribute

KIND = "per-channel scales"
PER_AXIS_SINCE = 13  # the first opset in which DequantizeLinear takes a scale for each channel
SAMPLED = 4096  # about how many elements are compared to find a weight in the reference


class _Operands(NamedTuple):
    """The positions of a quantised operator's inputs that describe its weight."""

    weight: int
    scale: int | None  # None if a later Mul applies the scale
    zero: int
    bias: int | None = None


_OPERANDS = {
    "DequantizeLinear": _Operands(0, 1, 2),
    "MatMulInteger": _Operands(1, None, 3),
    "ConvInteger": _Operands(1, None, 3),
    "QLinearConv": _Operands(3, 4, 5, 8),
    "QLinearMatMul": _Operands(3, 4, 5),
    "QGemm": _Operands(3, 4, 5, 6),
    "DynamicQuantizeMatMul": _Operands(1, 2, 3),
    "MatMulIntegerToFloat": _Operands(1, 3, 5),
}


def per_channel(site: Site, store: WeightStore, taken: set[str]) -> Graft | None:
    """Quantises a site's weights again, with a scale for each channel.

    Returns None unless some weight has a single scale and can be found in the reference.
    """
    edits = _Edits(site, store, taken)
    for node in site.nodes:
        if node.op_type in _OPERANDS:
            edits.requantise(node, _OPERANDS[node.op_type])
    return Graft(KIND, [*edits.nodes.values()], edits.tensors) if edits.nodes else None


def _stored(node: Node, position: int | None) -> Array | None:
    name = "" if position is None else [*node.inputs, *[""] * 9][position]
    tensor = constants.named(node.graph, name) if name else None
    return None if tensor is None else to_array(tensor, node.graph.model)


@dataclass
class _Edits:
    site: Site
    store: WeightStore
    taken: set[str]
    nodes: dict[Node, pb.NodeProto] = field(default_factory=dict)
    tensors: list[pb.TensorProto] = field(default_factory=list)

    def requantise(self, node: Node, at: _Operands) -> None:
        levels, use = _stored(node, at.weight), _use(node, at)
        holder, position = (node, at.scale) if at.scale else self._later_scale()
        scale = _stored(holder, position) if holder else None
        if use is None or holder is None or scale is None or levels is None or position is None:
            return
        if (
            scale.size != 1
            or levels.ndim < 2
            or (dtype := dtype_of(levels)) not in ("int8", "uint8")
        ):
            return
        zero = _stored(node, at.zero)
        zero = np.zeros(()) if zero is None else zero.astype(np.float32)
        if (original := next(self._originals(levels, float(scale.item()), zero), None)) is None:
            return
        axis = weights.channel_axis(*use, levels.ndim)
        # An int8 weight that uses only 7 bits stays so: that is chosen on purpose, for processors
        # on which sums of 8-bit products saturate.
        is_reduced = (
            int(levels.max()) - int(levels.min()) <= weights.LEVELS + 1 > abs(levels).max() * 1.9
        )
        top = weights.LEVELS // 2 if is_reduced else weights.LEVELS
        scales = weights.scales_of(original, axis, top)
        vector = scales.reshape(-1)
        self._put(node, at.weight, weights.quantised(original, scales, dtype, self.store))
        sides = [1] * (levels.ndim - 2) if node.op_type == "ConvInteger" else []
        self._put(holder, position, from_array(vector.reshape(-1, *sides).astype(scale.dtype)))
        zeros = np.full(vector.shape if at.scale else (), weights.zero_point(dtype), dtype)
        self._put(node, at.zero, from_array(zeros))
        if node.op_type == "DequantizeLinear":
            set_attribute(self.nodes[node], "axis", axis)
        self._rescale_bias(use[0], at, vector / scale.item())

    def _later_scale(self) -> tuple[Node | None, int | None]:
        """Returns the Mul that applies the weight's scale, and the position of the scale.

        Both are None unless the site's Mul nodes have exactly one constant factor.
        """
        products = (node for node in self.site.nodes if node.op_type == "Mul")
        found = [(n, at) for n in products for at in (0, 1) if _stored(n, at) is not None]
        return found[0] if len(found) == 1 else (None, None)

    def _originals(self, levels: Array, scale: float, zero: Array) -> Iterator[Array]:
        """Yields the reference's weights that round to these levels, transposed if need be."""
        places = np.unravel_index(
            np.arange(0, levels.size, levels.size // SAMPLED + 1), levels.shape
        )
        wanted = (levels[places] - zero.flat[0]) * scale
        for twin in self.site.twins:
            for weight in (_stored(twin, at) for at in range(len(twin.inputs))):
                for laid in () if weight is None else (weight, weight.T):
                    if laid.shape == levels.shape and np.allclose(laid[places], wanted, 0, scale):
                        yield laid

    def _rescale_bias(self, reader: Node, at: _Operands, factors: Array) -> None:
        """Rescales the int32 bias, since its scale must be the input's times the weight's."""
        node, position, limit = reader, at.bias, np.iinfo(np.int32).max
        maker = next(iter(reader.graph.makers(reader.inputs[2:3])), None)
        is_apart = (
            not at.weight and maker in self.site.nodes and maker.op_type == "DequantizeLinear"
        )
        if maker and is_apart:
            node, position = maker, 0
        bias = _stored(node, position)
        if (
            position is None
            or bias is None
            or (bias.shape, bias.dtype) != (factors.shape, np.int32)
        ):
            return
        self._put(
            node, position, from_array(np.rint(bias / factors).clip(-limit, limit).astype(np.int32))
        )
        if is_apart and (scale := _stored(node, 1)) is not None:
            self._put(node, 1, from_array((scale * factors).astype(scale.dtype)))
            self._put(node, 2, from_array(np.zeros(factors.shape, np.int32)))
            set_attribute(self.nodes[node], "axis", 0)

    def _put(self, node: Node, position: int, tensor: pb.TensorProto) -> None:
        if node not in self.nodes:
            self.nodes[node] = pb.NodeProto()
            self.nodes[node].CopyFrom(node.proto)
        inputs = self.nodes[node].input
        inputs.extend([""] * (position + 1 - len(inputs)))
        stem = inputs[position] or f"{node.outputs[0]}_zero_point"
        inputs[position] = tensor.name = claim_name(f"{stem}_per_channel", self.taken)
        self.tensors.append(tensor)


def _use(node: Node, at: _Operands) -> tuple[Node, int] | None:
    """Returns the node that multiplies by the weight, and which of its inputs the weight is."""
    if node.op_type != "DequantizeLinear":
        return node, at.weight
    readers = node.graph.readers.get(node.outputs[0], [])
    return readers[0] if len(readers) == 1 and node.graph.opsets[""] >= PER_AXIS_SINCE else None
