"""A model that computes in float32, and rounds chosen values to float16 as a GPU does."""

from collections.abc import Container, Mapping
from math import copysign, isfinite
from typing import Literal

from onnxdoctor.model import tensors
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.insert import claim_name, make_node
from onnxdoctor.rewrite.replace import rename_values

HALF, SINGLE = pb.TensorProto.FLOAT16, pb.TensorProto.FLOAT
LARGEST, SMALLEST = 65504.0, 2.0**-24

# For each graph, the values that count as float16, with the element type that they really have.
Halves = Mapping[Graph, Mapping[str, int]]


def rounded(model: Model, halves: Halves, only: Container[Node] | Literal[True] = True) -> Model:
    """A copy with the same interface. Of the `halves`, the results of `only` are rounded."""
    copy, taken = model.copy(), set(model.taken_names)
    main = model.main
    edge = {n: t for n, t in halves[main].items() if n in (*main.inputs, *main.outputs)}
    inner = {name: claim_name(f"{name}/inner", taken) for name in edge}
    rename_values(copy.main, inner)
    copy = copy.reindexed()
    # The innermost first, since a graph's nodes are copied when they are put back.
    for old, new in reversed([*zip(model.graphs, copy.graphs, strict=True)]):
        names = inner if old.root is main else {}
        own = {names.get(name, name): kind for name, kind in halves.get(old, {}).items()}
        nodes = _stored(new, own, taken, rounds=only is True, is_main=old is main)
        for original, node in zip(old.nodes, new.nodes, strict=True):
            nodes += _computed(node, own, taken, rounds=only is True or original in only)
        if old is main:
            nodes = _at_interface(copy.proto.graph, nodes, edge, inner, taken, rounds=only is True)
        del new.proto.node[:]
        new.proto.node.extend(nodes)
        _widen_declarations(new, is_main=old is main)
    copy.proto.ir_version = max(copy.proto.ir_version, 4)
    return copy.reindexed()


def _casts(source: str, target: str, taken: set[str], *, rounds: bool) -> list[pb.NodeProto]:
    if not rounds:
        return [make_node("Cast", [source], target, to=SINGLE)]
    half = claim_name(f"{target}/half", taken)
    return [
        make_node("Cast", [source], half, to=HALF),
        make_node("Cast", [half], target, to=SINGLE),
    ]


def _stored(
    graph: Graph, own: Mapping[str, int], taken: set[str], *, rounds: bool, is_main: bool
) -> list[pb.NodeProto]:
    """Weights stay as they are, on disk, and are cast as the model runs."""
    nodes = []
    for name, tensor in graph.initializers:
        if name in own and isinstance(tensor, pb.TensorProto):
            if rounds:
                _clamp(tensor, graph.model)
            if not (is_main and name in graph.inputs):
                tensor.name = claim_name(f"{name}/stored", taken)
                nodes += _casts(tensor.name, name, taken, rounds=rounds and own[name] != HALF)
    return nodes


def _computed(
    node: Node, own: Mapping[str, int], taken: set[str], *, rounds: bool
) -> list[pb.NodeProto]:
    nodes = [node.proto]
    for index, name in enumerate(node.outputs):
        if name in own:
            node.proto.output[index] = exact = claim_name(f"{name}/exact", taken)
            nodes += _casts(exact, name, taken, rounds=rounds)
    for attribute in node.proto.attribute:
        if attribute.name in ("to", "dtype", "output_dtype") and attribute.i == HALF:
            attribute.i = SINGLE
        elif rounds and len(nodes) > 1 and node.op_type.startswith("Constant"):
            if attribute.HasField("f"):
                attribute.f = _clamped(attribute.f)
            elif attribute.HasField("t"):
                _clamp(attribute.t, node.graph.model)
    return nodes


def _at_interface(
    graph: pb.GraphProto,
    nodes: list[pb.NodeProto],
    edge: Mapping[str, int],
    inner: Mapping[str, str],
    taken: set[str],
    *,
    rounds: bool,
) -> list[pb.NodeProto]:
    """The inputs and outputs get back their names and types."""
    outer = {new: old for old, new in inner.items()}
    given = {info.name for info in graph.input}
    before = [
        n for name in given & outer.keys() for n in _casts(outer[name], name, taken, rounds=rounds)
    ]
    returned = {info.name for info in graph.output} & outer.keys() - given
    after = [
        make_node("Cast", [name], outer[name], to=edge[outer[name]]) for name in sorted(returned)
    ]
    for info in (*graph.input, *graph.output):
        info.name = outer.get(info.name, info.name)
    for tensor in graph.initializer:
        tensor.name = outer.get(tensor.name, tensor.name)
    return [*before, *nodes, *after]


def _widen_declarations(graph: Graph, *, is_main: bool) -> None:
    del graph.proto.value_info[:]
    for _, info in () if is_main else graph.declared():
        kind = (
            info.type.sequence_type.elem_type if info.type.HasField("sequence_type") else info.type
        )
        if kind.tensor_type.elem_type == HALF:
            kind.tensor_type.elem_type = SINGLE


def _clamp(tensor: pb.TensorProto, model: Model) -> None:
    """Converters keep a constant finite and not 0, which saves a mask and an epsilon."""
    is_small = tensor.data_type == SINGLE and tensors.is_inline(tensor)
    if is_small and (numbers := tensors.numbers(tensor, model)):
        kept = [*map(_clamped, numbers)]
        tensor.CopyFrom(tensors.make_tensor("float32", tensor.dims, kept, tensor.name))


def _clamped(number: float) -> float:
    if not number or not isfinite(number):
        return number
    return copysign(min(max(abs(number), SMALLEST), LARGEST), number)
