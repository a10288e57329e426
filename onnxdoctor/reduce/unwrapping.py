"""Lifts the nodes of a branch, a loop or a function into the main graph, where they can be cut."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from onnxdoctor.model.editing import claim_name, remove_where
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import make_tensor


def unwrapped(model: Model) -> Iterator[Model]:
    """Each model in which one node has given way to one of its bodies. A loop runs once."""
    for node in model.main.nodes:
        roles = [*node.subgraphs] if node.op_type in ("If", "Loop", "Scan") else []
        for role in [None] if node.key in model.functions else roles:
            copy = model.copy()
            _Lift(copy.main.nodes[node.index], role).apply()
            yield copy.reindexed()


class _Lift:
    def __init__(self, node: Node, role: str | None) -> None:
        self.node, self.model = node, node.graph.model
        body = self.model.functions[node.key] if role is None else node.subgraphs[role]
        own = type(body.proto)()  # a function may have other callers
        own.CopyFrom(body.proto)  # type: ignore[arg-type]
        self.body = Graph(own, self.model, body.opsets)
        main = self.model.main
        self.outer = {*main.given, *main.producers}
        self.taken = self.model.taken_names
        self.prelude: list[pb.NodeProto] = []

    def apply(self) -> None:
        node, body, graph = self.node, self.body, self.model.proto.graph
        given = [*self._arguments(), *[""] * len(body.inputs)]
        names = dict(zip(body.inputs, given, strict=False))
        for inner in body.walk():
            for name in sorted({*inner.given, *inner.producers} & self.outer - names.keys()):
                names[name] = claim_name(name, self.taken)
        _rename(body, names)
        if isinstance(body.proto, pb.FunctionProto):
            self._bind_attributes(body.proto)
        else:
            graph.initializer.extend(body.proto.initializer)
            graph.sparse_initializer.extend(body.proto.sparse_initializer)
        results = [names.get(name, name) for name in body.outputs]
        results = results[1:] if node.op_type == "Loop" and node.subgraphs else results
        handed = [
            pb.NodeProto(op_type="Identity", input=[inner], output=[outer])
            for inner, outer in zip(results, node.outputs, strict=False)
            if outer
        ]
        if node.op_type in ("Loop", "Scan"):  # one round gives what was stacked with a lower rank
            for info in (*graph.output, *graph.value_info):
                if info.name in node.outputs and info.type.HasField("tensor_type"):
                    info.type.tensor_type.ClearField("shape")
        before, after = graph.node[: node.index], graph.node[node.index + 1 :]
        nodes = pb.GraphProto(node=[*before, *self.prelude, *body.proto.node, *handed, *after])
        del graph.node[:]
        graph.node.extend(nodes.node)

    def _arguments(self) -> list[str]:
        node = self.node
        if not node.subgraphs:
            return node.inputs
        if node.op_type == "Loop":
            return [self._constant("int64", 0), self._constant("bool", 1), *node.inputs[2:]]
        if node.op_type == "Scan" and (scanned := node.attribute("num_scan_inputs")):
            states = len(node.inputs) - scanned.i
            stated = node.attribute("scan_input_axes")
            axes = stated.ints[:] if stated else [0] * scanned.i
            return [*node.inputs[:states], *map(self._first, node.inputs[states:], axes)]
        return []

    def _constant(self, dtype: str, value: int) -> str:
        constant = pb.NodeProto(op_type="Constant", output=[claim_name("first", self.taken)])
        tensor = make_tensor(dtype, (), [value])
        constant.attribute.add(name="value", type=pb.AttributeProto.TENSOR, t=tensor)
        self.prelude.append(constant)
        return constant.output[0]

    def _first(self, name: str, axis: int) -> str:
        inputs, output = [name, self._constant("int64", 0)], claim_name(f"{name}_0", self.taken)
        gather = pb.NodeProto(op_type="Gather", input=inputs, output=[output])
        gather.attribute.add(name="axis", type=pb.AttributeProto.INT, i=axis)
        self.prelude.append(gather)
        return output

    def _bind_attributes(self, function: pb.FunctionProto) -> None:
        given = {a.name: a for a in (*function.attribute_proto, *self.node.attributes)}
        for node in (node for graph in self.body.walk() for node in graph.nodes):
            for attribute in node.attributes:
                if attribute.ref_attr_name in given:
                    name = attribute.name
                    attribute.CopyFrom(given[attribute.ref_attr_name])
                    attribute.name = name
            remove_where(node.proto.attribute, lambda attribute: bool(attribute.ref_attr_name))
        imports = self.model.proto.opset_import
        imports.extend(e for e in function.opset_import if e.domain not in self.model.opsets)


def _rename(body: Graph, names: Mapping[str, str]) -> None:
    for graph in body.walk():
        for node in graph.nodes:
            if not node.name and (first := next(filter(None, node.outputs), "")) in names:
                node.proto.name = first  # which is how it was known
            node.proto.input[:] = [names.get(name, name) for name in node.inputs]
            node.proto.output[:] = [names.get(name, name) for name in node.outputs]
        stored = [t if isinstance(t, pb.TensorProto) else t.values for _, t in graph.initializers]
        for named in (*stored, *(info for _, info in graph.declared())):
            named.name = names.get(named.name, named.name)  # type: ignore[attr-defined]
