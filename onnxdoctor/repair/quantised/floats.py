"""Replaces a quantised site by the reference's nodes, with int8, float16 or unchanged weights."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from onnxdoctor.model import constants, tensors
from onnxdoctor.model.arrays import chunks, from_array, to_array
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.store import WeightStore
from onnxdoctor.repair.quantised import weights
from onnxdoctor.repair.quantised.channels import PER_AXIS_SINCE
from onnxdoctor.repair.quantised.grafting import Graft
from onnxdoctor.repair.quantised.sites import Site
from onnxdoctor.rewrite.insert import claim_name, make_node
from onnxdoctor.rewrite.replace import rename_values
from onnxdoctor.rewrite.rounding import LARGEST, SINGLE

INT8, HALF, FLOAT = (
    "int8 weights with float activations",
    "float16 weights with float activations",
    "float",
)
MIN_WEIGHT = 64  # the fewest elements for which a constant is stored as int8 or float16


@dataclass
class Donor:
    """Supplies the reference's nodes and weights for the sites of the quantised model.

    A weight that several sites read is stored only once in each form.
    """

    reference: Model
    model: Model
    store: WeightStore
    taken: set[str]
    _forms: dict[tuple[object, ...], list[pb.TensorProto]] = field(default_factory=dict)

    def grafts(self, site: Site) -> Iterator[Graft]:
        """Yields the float forms of a site, from the smallest to the most accurate."""
        stored = {
            name: tensor
            for node in site.twins
            for name in node.reads
            if name not in site.starts and (tensor := constants.named(self.reference.main, name))
        }
        nodes = [node for node in site.twins if stored.keys().isdisjoint(node.outputs)]
        names = {
            n: self._name(n) for node in nodes for n in node.outputs if n and n not in site.ends
        }
        for kind in (INT8, HALF, FLOAT) if any(map(_is_weight, stored.values())) else (FLOAT,):
            yield self._graft(kind, site, nodes, stored, names)

    def _graft(
        self,
        kind: str,
        site: Site,
        nodes: list[Node],
        stored: dict[str, pb.TensorProto],
        inner: dict[str, str],
    ) -> Graft:
        names = {**site.ends, **site.starts, **inner}
        added = [
            make_node("Identity", [names[n]], site.ends[n]) for n in site.ends if n in site.starts
        ]
        held: list[pb.TensorProto] = []
        for name, tensor in stored.items():
            readers = [node for node in nodes if name in node.reads]
            if kind == FLOAT or not _is_weight(tensor) or name not in readers[0].inputs:
                held += (plain := self._plain(name, tensor))
                names[name] = plain[0].name if plain else name
                continue
            reader, at = readers[0], readers[0].inputs.index(name)
            axis = weights.channel_axis(reader, at, len(tensor.dims))
            is_table = (reader.op_type, at, axis, len(readers)) == ("Gather", 0, 0, 1)
            is_standard = not is_table and self.model.opsets[""] >= PER_AXIS_SINCE
            held += (parts := self._narrowed(kind, name, tensor, axis, is_flat=is_standard))
            pieces = [part.name for part in parts]
            if is_table:  # gather first, so that only the rows that are read become floats
                indices, result = (names.get(n, n) for n in (reader.inputs[1], reader.outputs[0]))
                added += (
                    rows := [
                        make_node("Gather", [n, indices], self._name(f"{n}_rows")) for n in pieces
                    ]
                )
                pieces = [node.output[0] for node in rows]
            else:
                result = names[name] = self._name(f"{name}_dequantized")
            added += self._as_floats(pieces, result, axis if is_standard else None)
        proto = pb.GraphProto(node=[node.proto for node in nodes])
        rename_values(Graph(proto, self.model, self.model.opsets), names)
        written = {name for node in added for name in node.output}
        return Graft(kind, [*added, *(n for n in proto.node if written.isdisjoint(n.output))], held)

    def _plain(self, name: str, tensor: pb.TensorProto) -> list[pb.TensorProto]:
        """Returns the reference's constant in a list, or [] if the quantised model still has it."""
        own = constants.named(self.model.main, name)
        is_alike = own and (own.dims, own.data_type) == (tensor.dims, tensor.data_type)
        if (
            own
            and is_alike
            and np.array_equal(to_array(own, self.model), to_array(tensor, self.reference))
        ):
            return []
        if (key := (FLOAT, name)) not in self._forms:
            self._forms[key] = [self._named(self.store.borrow(tensor, self.reference), name)]
        return self._forms[key]

    def _narrowed(
        self, kind: str, name: str, tensor: pb.TensorProto, axis: int, *, is_flat: bool
    ) -> list[pb.TensorProto]:
        """Returns a weight as int8 levels and their scales, or as one float16 tensor."""
        if (key := (kind, name, axis, is_flat)) not in self._forms:
            weight = to_array(tensor, self.reference)
            if kind == HALF:
                halves = (
                    c.clip(-LARGEST, LARGEST).astype(np.float16).tobytes() for c in chunks(weight)
                )
                parts = {"float16": self.store.add("float16", weight.shape, halves)}
            else:
                scales = weights.scales_of(weight, axis)
                levels = weights.quantised(weight, scales, "int8", self.store)
                parts = {
                    "int8": levels,
                    "scales": from_array(scales.ravel() if is_flat else scales),
                }
            self._forms[key] = [self._named(part, f"{name}_{role}") for role, part in parts.items()]
        return self._forms[key]

    def _as_floats(self, parts: list[str], result: str, axis: int | None) -> list[pb.NodeProto]:
        """Returns the nodes that turn the tensors of `_narrowed` back into float32.

        Without an `axis`, the scales must have a shape that broadcasts against the levels.
        """
        if len(parts) == 1:
            return [make_node("Cast", parts, result, to=SINGLE)]
        if axis is not None:
            return [make_node("DequantizeLinear", parts, result, axis=axis)]
        cast = make_node("Cast", parts[:1], self._name(f"{parts[0]}_float"), to=SINGLE)
        return [cast, make_node("Mul", [*cast.output, parts[1]], result)]

    def _name(self, wanted: str) -> str:
        return claim_name(wanted, self.taken)

    def _named(self, tensor: pb.TensorProto, name: str) -> pb.TensorProto:
        tensor.name = self._name(name)
        return tensor


def _is_weight(tensor: pb.TensorProto) -> bool:
    is_matrix = len(tensor.dims) > 1 and tensors.element_count(tensor) >= MIN_WEIGHT
    return is_matrix and tensor.data_type == SINGLE
