"""Rewrites a model so that each node computes in the width chosen for it: float16 or float32.

Inputs and outputs keep their types, also those of subgraphs and functions. All casts between the
two widths are made afresh, so that no needless one is left.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.inputs import OVERRIDABLE_SINCE_IR
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model import constants, dtypes, statistics, tensors, wire
from onnxdoctor.model.arrays import Array, stored_chunks
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.store import WeightStore, replace_data
from onnxdoctor.repair.float16.slots import HALF, SINGLE, WIDTHS, slots_of
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute
from onnxdoctor.rewrite.rounding import LARGEST, SMALLEST

Place = tuple[Graph, str]  # a value, with the graph that defines it


class Mixer:
    """Builds mixed-precision copies of one model.

    With `converts`, float32 nodes become float16. Without it, only the nodes that are float16
    already may stay so.
    """

    def __init__(self, analysis: Analysis, store: WeightStore, *, converts: bool) -> None:
        self.analysis, self._store, self.converts = analysis, store, converts
        found = ((node, slots_of(analysis, node)) for node in analysis.model.nodes)
        self.slots = {node: slots for node, slots in found if slots}
        self._halved: dict[Place, pb.TensorProto | None] = {}

    def is_cast(self, node: Node) -> bool:
        """Returns whether a node is a Cast whose input and output are both float16 or float32."""
        slots = self.slots.get(node)
        return bool(slots and node.op_type == "Cast" and slots.inputs and slots.outputs)

    @property
    def narrow(self) -> list[Node]:
        """The nodes that compute in float16, unless `mixed` is told to keep them in float32."""
        nodes = (n for n, slots in self.slots.items() if self.converts or slots.width == HALF)
        return [n for n in nodes if not self.is_cast(n) and not traits_of(n).reads_shape_only]

    def weights_of(self, node: Node) -> list[tuple[Place, pb.TensorProto]]:
        """Returns a node's constant float32 inputs, and the fill value of a ConstantOfShape."""
        homes = ((node.graph.resolve(name), name) for name in node.inputs)
        found = [((home, n), constants.named(home, n)) for home, n in homes if home]
        if node.op_type == "ConstantOfShape":
            found.append(((node.graph, node.outputs[0]), node.setting("value")))
        return [(place, t) for place, t in found if t is not None and t.data_type == t.FLOAT]

    def halved(self, place: Place, tensor: pb.TensorProto) -> pb.TensorProto | None:
        """Returns a weight in float16, or None if it has a value that is too large for float16."""
        if place not in self._halved:
            self._halved[place] = _halved(tensor, self.analysis.model, self._store)
        return self._halved[place]

    def mixed(self, wide: Container[Node], exact: Container[Node] = ()) -> Model:
        """Builds a model in which the nodes of `wide` and `exact` compute in float32.

        Only the nodes of `exact` also keep their large weights in float32.
        """
        narrow = {node for node in self.narrow if node not in wide and node not in exact}
        return _Mixing(self, Draft(self.analysis.model), narrow, exact).done()


def _halved(tensor: pb.TensorProto, model: Model, store: WeightStore) -> pb.TensorProto | None:
    is_scalar, fits = tensors.element_count(tensor) == 1, [True]

    def narrowed(chunk: Array) -> bytes:
        if is_scalar and 0 < abs(chunk.item()) < SMALLEST:  # an epsilon must not become 0
            chunk = np.copysign(SMALLEST, chunk)
        if not -LARGEST <= chunk.min() <= chunk.max() <= LARGEST:
            fits[0] &= bool(np.abs(statistics.finite(chunk)).max(initial=0) <= LARGEST)
        with np.errstate(all="ignore"):
            return chunk.astype(np.float16).tobytes()

    found = store.add(HALF, tensor.dims, map(narrowed, stored_chunks(tensor, model)))
    return found if fits[0] else None


@dataclass
class _Mixing:
    """The state of one call of `Mixer.mixed`."""

    mixer: Mixer
    draft: Draft
    narrow: Container[Node]
    exact: Container[Node]
    # The new width of each value that has been given one.
    _widths: dict[Place, str] = field(default_factory=dict)
    # For each graph output that needs a Cast back to its type, the name of the value before the
    # Cast.
    _names: dict[Place, str] = field(default_factory=dict)
    _casts: dict[tuple[Graph, Place, str], str] = field(default_factory=dict)

    def done(self) -> Model:
        model = self.mixer.analysis.model
        if self.mixer.converts:
            self._store_weights(model)
        for node in self.mixer.slots:
            self._retype(node)
        for graph in model.graphs:
            self._rewire(graph)
        return self.draft.done()

    def _width(self, node: Node) -> str:
        return HALF if node in self.narrow else SINGLE

    def _original(self, graph: Graph, name: str) -> str:
        return dtype_in(self.mixer.analysis.value(graph, name))

    def _wanted(self, node: Node, at: int) -> str | None:
        """Returns the type that a node needs for input `at`, or None if either width will do."""
        slots = self.mixer.slots.get(node)
        if slots is None or at not in slots.inputs:
            return self._original(node.graph, node.inputs[at])
        takes_any = node.op_type == "Cast" or traits_of(node).reads_shape_only
        return None if takes_any else self._width(node)

    def _store_weights(self, model: Model) -> None:
        """Converts the stored weights to float16, except those that the caller may override.

        A weight of `wire.LARGE` bytes or more is converted even if a float32 node reads it: such a
        node usually needs float32 for the range of its values, not for the digits of its weight. A
        smaller one would save too little to be worth the Cast.
        """
        for node in model.nodes:
            for place, tensor in (
                self.mixer.weights_of(node) if node.op_type != "ConstantOfShape" else ()
            ):
                graph, name = place
                is_input = name in graph.inputs and model.proto.ir_version >= OVERRIDABLE_SINCE_IR
                if place in self._widths or name in graph.outputs or is_input:
                    continue
                readers = graph.readers.get(name, [])
                is_large = tensors.needed_entries(tensor) >= wire.LARGE
                if is_large:
                    may = all(
                        n not in self.exact and (n in self.mixer.slots or n.callee)
                        for n, _ in readers
                    )
                else:
                    may = all(self._wanted(*use) == HALF for use in readers)
                halved = self.mixer.halved(place, tensor) if may else None
                self._widths[place] = HALF if halved else SINGLE
                if halved:
                    self._put(place, halved)

    def _put(self, place: Place, halved: pb.TensorProto) -> None:
        graph, name = self.draft.graph(place[0]), place[1]
        if name in graph.producers:
            del (proto := graph.producers[name].proto).attribute[:]
            set_attribute(proto, "value", halved)
        elif isinstance(stored := graph.stored[name], pb.TensorProto):
            replace_data(stored, halved)

    def _retype(self, node: Node) -> None:
        if self.mixer.is_cast(node):
            return
        slots, proto, width = self.mixer.slots[node], self.draft.node(node), self._width(node)
        for at in slots.outputs:
            place = node.graph, (name := node.outputs[at])
            self._widths[place] = width
            if name in node.graph.outputs and width != self._original(*place):
                proto.output[at] = self._names[place] = self.draft.name(f"{name}_{width}")
        if slots.outputs and node.op_type == "Cast":
            set_attribute(proto, "to", dtypes.BY_NAME[width].code)
        elif node.op_type == "ConstantOfShape":
            fill = node.setting("value")
            number = next(iter(tensors.numbers(fill, node.graph.model) or ()), 0) if fill else 0
            set_attribute(proto, "value", tensors.make_tensor(width, [1], [number]))

    def _rewire(self, graph: Graph) -> None:
        for node in graph.nodes:
            for at, name in enumerate(node.inputs):
                if name and self._original(graph, name) in WIDTHS:
                    self.draft.node(node).input[at] = self._version(
                        node, name, self._wanted(node, at)
                    )
            for name in node.outputs:
                if (inner := self._names.get((graph, name))) is not None:
                    self.draft.before(node).cast(inner, self._original(graph, name), into=name)
        for role, declared in self.draft.graph(graph).declared():
            is_output = role == "output" or (graph, declared.name) in self._names
            if (width := self._widths.get((graph, declared.name))) and not is_output:
                declared.type.tensor_type.elem_type = dtypes.BY_NAME[width].code

    def _version(self, reader: Node, name: str, width: str | None) -> str:
        """Returns the name of a value in the given width, and inserts a Cast if one is needed."""
        home = reader.graph.resolve(name) or reader.graph
        while (maker := home.producers.get(name)) and self.mixer.is_cast(maker):
            name = maker.inputs[0]
            home = home.resolve(name) or home
        own = self._names.get(place := (home, name), name)
        if width in (None, self._widths.get(place) or self._original(*place)):
            return own
        if own != name:  # a graph output, which already has its Cast to the other width
            return name
        if (key := (reader.graph, place, str(width))) not in self._casts:
            self._casts[key] = self.draft.name(f"{name}_{width}")
            self.draft.before(reader).cast(own, str(width), into=self._casts[key])
        return self._casts[key]
