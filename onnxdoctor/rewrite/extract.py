"""A model made of some of another's nodes."""

from collections.abc import Container, Iterable, Mapping, Sequence

from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.insert import claim_name

SEPARATE_INITIALIZERS_SINCE_IR = 4

# What stands for a value whose maker is left behind: an input of this type, or this initializer.
Substitutes = Mapping[str, "pb.TypeProto | pb.TensorProto"]


def extract(
    model: Model,
    nodes: Iterable[pb.NodeProto],
    outputs: Iterable[pb.ValueInfoProto],
    substitutes: Substitutes,
    *,
    kept: Container[str] | None = None,
    functions: Container[Graph] = (),
) -> pb.ModelProto:
    """`kept` names those of the model's own inputs and initializers that come along."""
    source = model.proto
    proto = pb.ModelProto(ir_version=source.ir_version, opset_import=source.opset_import)
    proto.functions.extend(body.proto for body in model.bodies if body in functions)  # type: ignore[misc]
    old, graph = source.graph, proto.graph
    graph.name = old.name
    graph.node.extend(nodes)
    graph.output.extend(outputs)
    if kept is not None:
        graph.input.extend(info for info in old.input if info.name in kept)
        graph.initializer.extend(tensor for tensor in old.initializer if tensor.name in kept)
        graph.sparse_initializer.extend(s for s in old.sparse_initializer if s.values.name in kept)
    for name, substitute in substitutes.items():
        if isinstance(substitute, pb.TensorProto):
            graph.initializer.append(substitute)
            graph.initializer[-1].name = name
        else:
            graph.input.add(name=name, type=substitute)
    return proto


def computing(model: Model, names: Sequence[str], known: Mapping[str, pb.TypeProto]) -> Model:
    """Just what it takes to compute `names`, which are its outputs, in this order.

    Whatever reads a `known` value gets it from an input, even if it is among `names`.
    """
    main = model.main
    nodes = main.in_order(main.upstream(main.makers(names), known))
    read = {*names, *(name for node in nodes for name in node.reads)}
    taken = set(model.taken_names)
    own = {n: claim_name(n, taken) for node in nodes for n in node.outputs if n in known}
    proto = extract(
        model,
        (node.proto for node in nodes),
        (pb.ValueInfoProto(name=own.get(name, name)) for name in names),
        {name: kind for name, kind in known.items() if name in read},
        kept=read - known.keys(),
        functions=model.called_by(nodes),
    )
    for copy in proto.graph.node if own else ():
        copy.output[:] = [own.get(name, name) for name in copy.output]
    return Model(proto, model.origin)


def alone(
    node: Node, attributes: Iterable[pb.AttributeProto], operands: Substitutes, *, named: bool
) -> tuple[pb.ModelProto, dict[str, str]]:
    """One node from any graph as a model, and the name that each of its values has there.

    Unless `named`, values are renamed where they can be, so that like nodes make equal models.
    """
    whole = node.graph.model
    values = dict.fromkeys(filter(None, (*operands, *node.outputs)))
    names = {name: name if named or node.subgraphs else f"v{n}" for n, name in enumerate(values)}
    copy = pb.NodeProto(
        op_type=node.op_type,
        domain=node.domain,
        overload=node.proto.overload or None,
        input=[names[name] if name in operands else "" for name in node.inputs],
        output=[names.get(name, "") for name in node.outputs],
        attribute=attributes,
    )
    outputs = (pb.ValueInfoProto(name=name) for name in copy.output if name)
    substitutes = {names[name]: substitute for name, substitute in operands.items()}
    proto = extract(whole, [copy], outputs, substitutes, functions=whole.called_by([node]))
    proto.graph.name = "part"
    proto.ir_version = max(proto.ir_version, SEPARATE_INITIALIZERS_SINCE_IR)
    del proto.opset_import[:]
    for domain, version in (whole.opsets | node.graph.opsets).items():
        proto.opset_import.add(domain=domain, version=version)
    return proto, names
