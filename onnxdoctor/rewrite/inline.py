"""Puts the nodes of a function or of a subgraph in the place of the node that runs them."""

from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import make_tensor
from onnxdoctor.rewrite.binding import arguments_of, bind
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import add_constant, claim_name, insert_before, make_node
from onnxdoctor.rewrite.remove import remove_where
from onnxdoctor.rewrite.replace import rename_values


def inline(node: Node, body: Graph) -> None:
    """In place, for a node of the main graph. A branch is taken, and a loop runs once."""
    model = node.graph.model
    graph, taken = model.proto.graph, model.taken_names
    own = type(body.proto)()  # a function may have other callers
    own.CopyFrom(body.proto)  # type: ignore[arg-type]
    if isinstance(own, pb.FunctionProto):
        bind(own.node, arguments_of(body, node.attributes))
        model.proto.opset_import.extend(e for e in own.opset_import if e.domain not in model.opsets)
    copy = Graph(own, model, body.opsets)
    names = dict(zip(copy.inputs, [*_first_operands(node), *[""] * len(copy.inputs)], strict=False))
    outer = {*model.main.given, *model.main.producers}
    for inner in copy.walk():
        for name in sorted({*inner.given, *inner.producers} & outer - names.keys()):
            names[name] = claim_name(name, taken)
    rename_values(copy, names)
    if isinstance(own, pb.GraphProto):
        graph.initializer.extend(own.initializer)
        graph.sparse_initializer.extend(own.sparse_initializer)
    repeats = node.op_type in ("Loop", "Scan") and bool(node.subgraphs)
    results = copy.outputs[repeats and node.op_type == "Loop" :]
    pairs = zip(results, node.outputs, strict=False)
    handed = [make_node("Identity", [names.get(inner, inner)], out) for inner, out in pairs if out]
    for info in (*graph.output, *graph.value_info) if repeats else ():
        if info.name in node.outputs and info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")  # what was stacked has a lower rank now
    insert_before(node, [*own.node, *handed])
    remove_where(graph.node, lambda proto: proto is node.proto)


def _first_operands(node: Node) -> list[str]:
    """What the body gets in its first round. The nodes that make them are put in."""

    def first_slice(name: str, axis: int) -> str:
        zero = add_constant(node, "first", make_tensor("int64", (), [0]))
        item = claim_name(f"{name}_0", node.graph.model.taken_names)
        insert_before(node, [make_node("Gather", [name, zero], item, axis=axis)])
        return item

    if not node.subgraphs:
        return node.inputs
    if node.op_type == "Loop":
        counter = add_constant(node, "first", make_tensor("int64", (), [0]))
        return [counter, add_constant(node, "go", make_tensor("bool", (), [1])), *node.inputs[2:]]
    if node.op_type == "Scan" and isinstance(scanned := node.setting("num_scan_inputs"), int):
        states, axes = len(node.inputs) - scanned, node.setting("scan_input_axes", [0] * scanned)
        return [*node.inputs[:states], *map(first_slice, node.inputs[states:], axes)]
    return []


def expand(draft: Draft, node: Node, function: pb.FunctionProto) -> None:
    """Put an operator's definition in its place, in any graph. `function` is changed."""
    body = Graph(function, draft.model, node.graph.opsets)
    bind(function.node, arguments_of(body, node.attributes))
    body = Graph(function, draft.model, body.opsets)
    stem = node.name or node.first_output
    names = {n: draft.name(f"{stem}/{n}") for graph in body.walk() for n in graph.producers}
    names |= zip(body.inputs, [*node.inputs, *[""] * len(body.inputs)], strict=False)
    names |= (pair for pair in zip(body.outputs, node.outputs, strict=False) if pair[1])
    rename_values(body, names)
    for part in function.node:
        part.name = f"{stem}/{part.op_type}"
    draft.instead_of(node).add(function.node)
