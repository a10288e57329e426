"""Builds the model that is left when only some parts of the main graph are kept."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.extract import extract

# The fields of a ModelProto that are not copied as they are into a cut.
_CUT = ("graph", "functions", "opset_import", "training_info")


class Loose(NamedTuple):
    """An input, initializer or output that is kept even if unused, since it may be at fault."""

    role: str  # "value" or "output"
    name: str


Piece: TypeAlias = Node | Graph | Loose  # a Graph is the body of a function


def parts_of(model: Model) -> list[Piece]:
    """Lists all that can be removed from a model, with the nodes last and in execution order."""
    main = model.main
    values = dict.fromkeys([*main.inputs, *(name for name, _ in main.initializers)])
    return [
        *model.bodies,
        *(Loose("value", name) for name in values),
        *(Loose("output", name) for name in main.outputs if name not in main.producers),
        *main.order,
    ]


class Cut:
    """The part of a model that is left when only some of its pieces are kept.

    Constants, weights, inputs and functions stay for as long as a kept node uses them. A value is
    `severed` if a kept node reads it and its producer was removed.
    """

    def __init__(self, model: Model, parts: Collection[Piece]) -> None:
        """The outputs are those of the model that remain, and the results of unused nodes."""
        self.model, main = model, model.main
        loose = {part for part in parts if isinstance(part, Loose)}
        nodes = {part for part in parts if isinstance(part, Node)}
        returned = [name for name in main.outputs if Loose("output", name) in loose]
        read = dict.fromkeys(n for node in main.nodes if node in nodes for n in node.reads if n)
        makers = (main.producers.get(name) for name in read)
        nodes |= {maker for maker in makers if maker and is_constant(maker)}
        self.nodes = [node for node in main.nodes if node in nodes]
        made = dict.fromkeys(name for node in self.nodes for name in node.outputs if name)

        self.names = {*read, *made, *returned, *(n for role, n in loose if role == "value")}
        self.severed = [
            n for n in read if n not in made and n in main.producers and n not in main.given
        ]
        own = [name for name in main.outputs if name in made or name in returned]
        served = {*read, *own}
        ends = [node for node in self.nodes if served.isdisjoint(node.outputs)]
        self.outputs = [*own, *(n for node in ends for n in node.outputs if n)]
        bodies = {part for part in parts if isinstance(part, Graph)}
        self.bodies = bodies | model.called_by([*nodes, *(n for b in bodies for n in b.nodes)])

    def build(
        self, type_of: Callable[[str], pb.TypeProto], frozen: Mapping[str, pb.TensorProto]
    ) -> Model:
        """Builds the model. A severed value becomes an input, or an initializer if `frozen`."""
        old, outputs = self.model.proto, dict.fromkeys(self.outputs)
        declared = [info for info in old.graph.output if info.name in outputs]
        ends = (name for name in outputs if name not in self.model.main.outputs)
        proto = extract(
            self.model,
            (node.proto for node in self.nodes),
            [*declared, *(pb.ValueInfoProto(name=name, type=type_of(name)) for name in ends)],
            {name: frozen.get(name) or type_of(name) for name in self.severed},
            kept=self.names,
            functions=self.bodies,
        )
        inner = self.names - {*self.severed}
        proto.graph.value_info.extend(info for info in old.graph.value_info if info.name in inner)
        rest = {
            field.name: content for field, content in old.ListFields() if field.name not in _CUT
        }
        proto.MergeFrom(pb.ModelProto(**rest))
        return Model(proto, self.model.origin)
