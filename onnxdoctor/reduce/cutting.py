"""Builds the model that is left when only some parts of the main graph are kept."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb


class Loose(NamedTuple):
    """A name that stays though no node needs it, in case the fault lies there."""

    role: str  # "value" or "output"
    name: str


Part: TypeAlias = Node | Graph | Loose  # a Graph is the body of a function


def is_constant(node: Node) -> bool:
    return node.op_type == "Constant" and not node.domain and not node.inputs


def parts_of(model: Model) -> list[Part]:
    """All that can be taken away, the nodes last and in the order of execution."""
    main = model.main
    values = dict.fromkeys([*main.inputs, *(name for name, _ in main.initializers)])
    return [
        *model.bodies,
        *(Loose("value", name) for name in values),
        *(Loose("output", name) for name in main.outputs if name not in main.producers),
        *main.order,
    ]


class Cut:
    """Constants, weights, inputs and functions stay while a node that is kept uses them."""

    def __init__(self, model: Model, parts: Collection[Part], wanted: Collection[str] = ()) -> None:
        """`wanted` names the outputs. By default they are the model's own, and each loose end."""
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
        self.outputs = [*wanted] or [*own, *(n for node in ends for n in node.outputs if n)]
        self.bodies = _called(model, self.nodes, [p for p in parts if isinstance(p, Graph)])

    def build(
        self, type_of: Callable[[str], pb.TypeProto], frozen: Mapping[str, pb.TensorProto]
    ) -> Model:
        """Each severed value becomes an input, or an initializer if it is among the `frozen`."""
        source, proto = self.model.proto, pb.ModelProto()
        _copy_fields(source, proto, but=("graph", "functions", "training_info"))
        proto.functions.extend(b.proto for b in self.model.bodies if b in self.bodies)  # type: ignore[misc]
        old, graph, names = source.graph, proto.graph, self.names
        graph.name = old.name
        graph.node.extend(node.proto for node in self.nodes)
        graph.input.extend(info for info in old.input if info.name in names)
        graph.initializer.extend(tensor for tensor in old.initializer if tensor.name in names)
        graph.sparse_initializer.extend(s for s in old.sparse_initializer if s.values.name in names)
        for name in self.severed:
            if name in frozen:
                graph.initializer.append(frozen[name])
            else:
                graph.input.add(name=name, type=type_of(name))
        outputs = dict.fromkeys(self.outputs)
        graph.output.extend(info for info in old.output if info.name in outputs)
        ends = [name for name in outputs if name not in self.model.main.outputs]
        for name in ends:
            graph.output.add(name=name, type=type_of(name))
        inner = names - {*self.severed}
        graph.value_info.extend(info for info in old.value_info if info.name in inner)
        return Model(proto, self.model.origin)


def _copy_fields(source: Any, target: Any, *, but: Collection[str]) -> None:
    for field, content in source.ListFields():
        if field.name in but:
            continue
        if isinstance(content, int | str | bytes):
            setattr(target, field.name, content)
        else:
            getattr(target, field.name).MergeFrom(content)


def _called(model: Model, nodes: Iterable[Node], bodies: Iterable[Graph]) -> set[Graph]:
    found = set(bodies)
    waiting = [*nodes, *(node for body in found for node in body.nodes)]
    while waiting:
        node = waiting.pop()
        waiting += [inner for body in node.subgraphs.values() for inner in body.nodes]
        if (body := model.functions.get(node.key)) and body not in found:
            found.add(body)
            waiting += body.nodes
    return found


def ancestors(graph: Graph, names: Iterable[str], known: Collection[str] = ()) -> set[Node]:
    """The nodes that it takes to compute `names`, given the `known` values."""
    found: set[Node] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in known and (node := graph.producers.get(name)) and node not in found:
            found.add(node)
            waiting += node.reads
    return found
