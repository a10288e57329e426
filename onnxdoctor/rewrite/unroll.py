"""A model without some of its If and Loop nodes, for one run whose way through them is known."""

from collections.abc import Iterator, Mapping, Sequence

from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import make_tensor
from onnxdoctor.rewrite.insert import claim_name, make_node
from onnxdoctor.rewrite.replace import rename_values


def unrolled(model: Model, ways: Mapping[Node, int]) -> tuple[Model, dict[Node, Node]]:
    """`ways` has, for nodes of the main graph, an If's condition or a Loop's count of trips.

    It also gives the node of `model` that each new one was made from.
    """
    flat = _Flat(model, ways)
    for node in model.main.nodes:
        if node not in ways:
            flat.add(node.proto, node)
        elif node.op_type == "If":
            results = flat.add_body(
                node.subgraphs["then_branch" if ways[node] else "else_branch"], []
            )
            flat.hand_over(results, node.outputs)
        else:
            flat.add_loop(node, ways[node])
    return flat.done()


def counting_trips(model: Model, loops: Sequence[Node]) -> tuple[Model, list[str]]:
    """A copy, and for each of these Loops a new value that has one element for each trip."""
    copy, names = model.copy(), []
    for loop in (copy.main.nodes[loop.index] for loop in loops):
        body, inner = loop.subgraphs["body"], claim_name("trip", copy.taken_names)
        assert isinstance(body.proto, pb.GraphProto)
        body.proto.node.append(make_node("Identity", body.inputs[:1], inner))
        body.proto.output.add(name=inner).type.tensor_type.elem_type = pb.TensorProto.INT64
        names.append(claim_name("trips", copy.taken_names))
        loop.proto.output.append(names[-1])
    return copy.reindexed(), names


class _Flat:
    def __init__(self, model: Model, opened: Mapping[Node, int]) -> None:
        self._model, self._copy = model, model.copy()
        self._graph = self._copy.proto.graph
        del self._graph.node[:]
        kept = (n for node in model.main.nodes if node not in opened for n in _with_inner(node))
        self._taken = {
            *model.main.given,
            *model.main.producers,
            *(n for k in kept for n in k.outputs),
        }
        self._node_names: set[str] = set()
        self._weights: dict[Graph, dict[str, str]] = {}  # all trips share a body's
        self._origins: list[Node | None] = []

    def add(self, proto: pb.NodeProto, origin: Node | None = None) -> str:
        """onnxruntime refuses two nodes of one name in a graph, though not in two branches."""
        self._graph.node.append(proto)
        self._graph.node[-1].name = proto.name and claim_name(proto.name, self._node_names)
        self._origins.append(origin)
        return proto.output[0] if proto.output else ""

    def _new(self, op_type: str, *inputs: str, **settings: object) -> str:
        return self.add(make_node(op_type, inputs, claim_name(op_type, self._taken), **settings))

    def hand_over(self, values: Sequence[str], outputs: Sequence[str]) -> None:
        for value, output in zip(values, outputs, strict=False):
            if output:
                self.add(make_node("Identity", [value], output))

    def add_body(self, body: Graph, operands: Sequence[str]) -> list[str]:
        """Gives the names of its results."""
        own = pb.GraphProto()
        own.CopyFrom(body.proto)  # type: ignore[arg-type]
        is_first = body not in self._weights
        if is_first:
            self._weights[body] = {name: claim_name(name, self._taken) for name in body.stored}
        names = self._weights[body] | dict(zip(body.inputs, operands, strict=True))
        names |= {name: claim_name(name, self._taken) for name in body.producers}
        rename_values(Graph(own, self._model, body.opsets), names)
        self._graph.initializer.extend(own.initializer if is_first else ())
        self._graph.sparse_initializer.extend(own.sparse_initializer if is_first else ())
        for proto, node in zip(own.node, body.nodes, strict=True):
            self.add(proto, node)
        return [names.get(name, name) for name in body.outputs]

    def add_loop(self, loop: Node, trips: int) -> None:
        carried, rows = loop.inputs[2:], list[list[str]]()
        going = self._new("Constant", value=make_tensor("bool", (), [1]))
        for trip in range(trips):
            counter = self._new("Constant", value=make_tensor("int64", (), [trip]))
            _, *results = self.add_body(loop.subgraphs["body"], [counter, going, *carried])
            carried, rows = results[: len(carried)], [*rows, results[len(carried) :]]
        stacks = [
            self._new("Concat", *map(self._row, each), axis=0) for each in zip(*rows, strict=True)
        ]
        self.hand_over([*carried, *stacks], loop.outputs)

    def _row(self, value: str) -> str:
        if self._model.opsets.get("", 0) < 13:
            return self._new("Unsqueeze", value, axes=[0])
        return self._new(
            "Unsqueeze", value, self._new("Constant", value=make_tensor("int64", [1], [0]))
        )

    def done(self) -> tuple[Model, dict[Node, Node]]:
        flat, origins = self._copy.reindexed(), dict[Node, Node]()
        for new, old in zip(flat.main.nodes, self._origins, strict=True):
            origins |= zip(_with_inner(new), _with_inner(old), strict=True) if old else ()
        return flat, origins


def _with_inner(node: Node) -> Iterator[Node]:
    yield node
    for body in node.subgraphs.values():
        yield from body.nested_nodes()
