"""One node as a model of its own, and the values that it is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.protos import to_array, type_proto
from onnxdoctor.runtime.values import OptionalValue, Value, type_of

SEPARATE_INITIALIZERS_SINCE_IR = 4
_UNWRAPPING = ("OptionalHasElement", "OptionalGetElement")


class Held:
    """A value during a walk. A stored tensor is read only if `value` is asked for."""

    def __init__(
        self,
        maker: Node | str,
        value: Value | None = None,
        *,
        name: str = "",
        stored: tuple[pb.TensorProto | pb.SparseTensorProto, Model] | None = None,
        sources: tuple[Held, ...] = (),
    ) -> None:
        self.maker = maker  # a node, "input" or "initializer"
        self.name = name  # of an input or an initializer, which a body may know by another
        self.stored = stored
        self.sources = sources  # what it is a slice or a stack of
        self._value = value

    @property
    def value(self) -> Value:
        if self.stored is None:
            assert self._value is not None
            return self._value
        tensor, model = self.stored
        if isinstance(tensor, pb.TensorProto):
            return to_array(tensor, model)
        values, indices = to_array(tensor.values, model), to_array(tensor.indices, model)
        dense = np.zeros(tensor.dims[:], values.dtype)
        flat = indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)
        dense.flat[flat] = values
        return dense

    @property
    def made_by(self) -> str:
        return self.maker if isinstance(self.maker, str) else self.maker.short_label


class Part(NamedTuple):
    model: pb.ModelProto
    feeds: dict[str, Value]
    outputs: list[str]  # one for each of the node's; empty where that is


def constant(node: pb.NodeProto) -> pb.TensorProto | None:
    is_plain = node.op_type == "Constant" and not node.domain and len(node.attribute) == 1
    return node.attribute[0].t if is_plain and node.attribute[0].HasField("t") else None


def bound(node: pb.NodeProto, attributes: Mapping[str, pb.AttributeProto] | None) -> pb.NodeProto:
    """A function's node, with the attributes of one call in the place of its references."""
    if attributes is None:
        return node
    copy = pb.NodeProto()
    copy.CopyFrom(node)
    bind(copy, attributes)
    return copy


def bind(node: pb.NodeProto, attributes: Mapping[str, pb.AttributeProto]) -> None:
    for index, attribute in reversed(list(enumerate(node.attribute))):
        if not attribute.ref_attr_name:
            for inner in attribute.g.node:
                bind(inner, attributes)
        elif attribute.ref_attr_name in attributes:
            name = attribute.name
            attribute.CopyFrom(attributes[attribute.ref_attr_name])
            attribute.name = name
        else:
            del node.attribute[index]


def part(
    node: Node, proto: pb.NodeProto, operands: Sequence[Held | None], *, named: bool = False
) -> Part:
    """Unless `named`, values are renamed where they can be, so that like nodes share a session."""
    whole = node.graph.model
    has_bodies = bool(node.subgraphs) or node.key in whole.functions
    present = {name: held for name, held in zip(node.reads, operands, strict=True) if held}
    names = {
        name: name if has_bodies or named else f"v{number}"
        for number, name in enumerate(dict.fromkeys(filter(None, (*present, *node.outputs))))
    }
    opsets = whole.opsets | node.graph.opsets
    model = pb.ModelProto(
        ir_version=max(whole.proto.ir_version, SEPARATE_INITIALIZERS_SINCE_IR),
        opset_import=[pb.OperatorSetIdProto(domain=d, version=v) for d, v in opsets.items()],
        functions=whole.proto.functions if has_bodies else (),
    )
    graph, outputs = model.graph, [names.get(name, "") for name in node.outputs]
    graph.name = "part"
    graph.node.add(
        op_type=node.op_type,
        domain=node.domain,
        overload=proto.overload or None,
        input=[names[name] if name in present else "" for name in node.inputs],
        output=outputs,
        attribute=proto.attribute,
    )
    graph.output.extend(pb.ValueInfoProto(name=name) for name in outputs if name)
    feeds = {}
    for name, held in present.items():
        if held.stored and isinstance(held.stored[0], pb.TensorProto):
            graph.initializer.append(held.stored[0])
            graph.initializer[-1].name = names[name]
        else:
            value = held.value
            if node.op_type in _UNWRAPPING and not isinstance(value, OptionalValue):
                value = OptionalValue(None, value)  # a Loop may carry an optional on bare
            feeds[names[name]] = value
            graph.input.add(name=names[name], type=type_proto(type_of(value)))
    return Part(model, feeds, outputs)
