"""Makes a small model of one node or of a few, with the feeds that it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onnxdoctor.model.arrays import densified, to_array
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import to_proto
from onnxdoctor.rewrite.extract import SEPARATE_INITIALIZERS_SINCE_IR, alone, extract
from onnxdoctor.runtime.values import OptionalValue, Value, type_of

UNWRAPPING = ("OptionalHasElement", "OptionalGetElement")


class StepValue:
    """A value in a node-by-node run. A stored tensor is read only when `value` is asked for."""

    def __init__(
        self,
        maker: Node | str,
        value: Value | None = None,
        *,
        name: str = "",
        stored: tuple[pb.TensorProto | pb.SparseTensorProto, Model] | None = None,
        sources: tuple[StepValue, ...] = (),
    ) -> None:
        self.maker = maker  # a node, "input" or "initializer"
        self.name = name  # of an input or an initializer; a body may have another name for it
        self.stored = stored
        self.sources = sources  # the values that this one was sliced or stacked from
        self._value = value

    @property
    def value(self) -> Value:
        if self.stored is None:
            assert self._value is not None
            return self._value
        tensor, model = self.stored
        return (
            to_array(tensor, model)
            if isinstance(tensor, pb.TensorProto)
            else densified(tensor, model)
        )

    @property
    def made_by(self) -> str:
        return self.maker if isinstance(self.maker, str) else self.maker.short_label


class Part(NamedTuple):
    model: pb.ModelProto
    feeds: dict[str, Value]
    outputs: list[str]  # for a single node, one name per output, with "" for an omitted output


def part(
    node: Node, proto: pb.NodeProto, operands: Sequence[StepValue | None], *, named: bool = False
) -> Part:
    """Returns a model of one node, with the attributes of `proto`.

    An operand that is a stored tensor becomes an initializer, and the other operands are fed.
    """
    given = {name: item for name, item in zip(node.reads, operands, strict=True) if item}
    substitutes, feeds = _substitutes_and_feeds(given, unwrapped=node.op_type in UNWRAPPING)
    model, names = alone(node, proto.attribute, substitutes, named=named)
    outputs = [names.get(name, "") for name in node.outputs]
    return Part(model, {names[name]: value for name, value in feeds.items()}, outputs)


def stretch(nodes: Sequence[Node], given: Mapping[str, StepValue], outputs: list[str]) -> Part:
    """Returns a model of several nodes of one graph. None of them may have a subgraph or be a
    call."""
    substitutes, feeds = _substitutes_and_feeds(given)
    protos, wanted = (node.proto for node in nodes), (pb.ValueInfoProto(name=n) for n in outputs)
    model = extract(nodes[0].graph.model, protos, wanted, substitutes)
    model.graph.name = "part"
    model.ir_version = max(model.ir_version, SEPARATE_INITIALIZERS_SINCE_IR)
    return Part(model, feeds, outputs)


def _substitutes_and_feeds(
    given: Mapping[str, StepValue], *, unwrapped: bool = False
) -> tuple[dict[str, pb.TypeProto | pb.TensorProto], dict[str, Value]]:
    substitutes: dict[str, pb.TypeProto | pb.TensorProto] = {}
    feeds = {}
    for name, operand in given.items():
        if operand.stored and isinstance(operand.stored[0], pb.TensorProto):
            substitutes[name] = operand.stored[0]
        else:
            value = operand.value
            if unwrapped and not isinstance(value, OptionalValue):
                value = OptionalValue(None, value)  # a Loop may pass an optional on unwrapped
            feeds[name], substitutes[name] = value, to_proto(type_of(value))
    return substitutes, feeds
