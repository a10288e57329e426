"""One node as a model of its own, and the values that it is given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onnxdoctor.model.arrays import densified, to_array
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import to_proto
from onnxdoctor.rewrite.extract import alone
from onnxdoctor.runtime.values import OptionalValue, Value, type_of

_UNWRAPPING = ("OptionalHasElement", "OptionalGetElement")


class StepValue:
    """A value during a walk. A stored tensor is read only if `value` is asked for."""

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
    outputs: list[str]  # one for each of the node's; empty where that is


def part(
    node: Node, proto: pb.NodeProto, operands: Sequence[StepValue | None], *, named: bool = False
) -> Part:
    """`proto` has its attributes. A stored operand stays stored, and the others are fed."""
    substitutes: dict[str, pb.TypeProto | pb.TensorProto] = {}
    feeds = {}
    for name, operand in zip(node.reads, operands, strict=True):
        if operand and operand.stored and isinstance(operand.stored[0], pb.TensorProto):
            substitutes[name] = operand.stored[0]
        elif operand:
            value = operand.value
            if node.op_type in _UNWRAPPING and not isinstance(value, OptionalValue):
                value = OptionalValue(None, value)  # a Loop may carry an optional on bare
            feeds[name], substitutes[name] = value, to_proto(type_of(value))
    model, names = alone(node, proto.attribute, substitutes, named=named)
    outputs = [names.get(name, "") for name in node.outputs]
    return Part(model, {names[name]: value for name, value in feeds.items()}, outputs)
