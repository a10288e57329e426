"""Writes a model in which each node has the width that is chosen for it.

Inputs and outputs keep their types, those of subgraphs and functions too. The casts between the two
widths are all made anew, so that none is left where nothing needs it.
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
    """With `converts`, float32 nodes become float16. Without, they stay."""

    def __init__(self, analysis: Analysis, store: WeightStore, *, converts: bool) -> None:
        self.analysis, self._store, self.converts = analysis, store, converts
        found = ((node, slots_of(analysis, node)) for node in analysis.model.nodes)
        self.slots = {node: slots for node, slots in found if slots}
        self._halved: dict[Place, pb.TensorProto | None] = {}

    def is_cast(self, node: Node) -> bool:
        """From one width to another."""
        slots = self.slots.get(node)
        return bool(slots and node.op_type == "Cast" and slots.inputs and slots.outputs)

    @property
    def narrow(self) -> list[Node]:
        """The nodes that compute in float16 unless they are kept."""
        nodes = (n for n, slots in self.slots.items() if self.converts or slots.width == HALF)
        return [n for n in nodes if not self.is_cast(n) and not traits_of(n).reads_shape_only]

    def weights_of(self, node: Node) -> list[tuple[Place, pb.TensorProto]]:
        """Its constant operands of float32, and what it fills with."""
        homes = ((node.graph.resolve(name), name) for name in node.inputs)
        found = [((home, n), constants.named(home, n)) for home, n in homes if home]
        if node.op_type == "ConstantOfShape":
            found.append(((node.graph, node.outputs[0]), node.setting("value")))
        return [(place, t) for place, t in found if t is not None and t.data_type == t.FLOAT]

    def halved(self, place: Place, tensor: pb.TensorProto) -> pb.TensorProto | None:
        """None if float16 cannot hold it."""
        if place not in self._halved:
            self._halved[place] = _halved(tensor, self.analysis.model, self._store)
        return self._halved[place]

    def mixed(self, wide: Container[Node], exact: Container[Node] = ()) -> Model:
        """`wide` nodes compute in float32. The weights of `exact` ones are stored so too."""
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
    mixer: Mixer
    draft: Draft
    narrow: Container[Node]
    exact: Container[Node]
    _widths: dict[Place, str] = field(default_factory=dict)  # of the values that change theirs
    _names: dict[Place, str] = field(default_factory=dict)  # of the outputs that a Cast now makes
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
        """None where either width will do."""
        slots = self.mixer.slots.get(node)
        if slots is None or at not in slots.inputs:
            return self._original(node.graph, node.inputs[at])
        takes_any = node.op_type == "Cast" or traits_of(node).reads_shape_only
        return None if takes_any else self._width(node)

    def _store_weights(self, model: Model) -> None:
        """A large weight is float16 even for a reader that is not: its range is what that needs."""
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
        """The name of this value in that width."""
        home = reader.graph.resolve(name) or reader.graph
        while (maker := home.producers.get(name)) and self.mixer.is_cast(maker):
            name = maker.inputs[0]
            home = home.resolve(name) or home
        own = self._names.get(place := (home, name), name)
        if width in (None, self._widths.get(place) or self._original(*place)):
            return own
        if own != name:  # an output, which is cast anyway
            return name
        if (key := (reader.graph, place, str(width))) not in self._casts:
            self._casts[key] = self.draft.name(f"{name}_{width}")
            self.draft.before(reader).cast(own, str(width), into=self._casts[key])
        return self._casts[key]
