"""Converts one node to the next version of its operator, or to the previous one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import tensor_of
from onnxdoctor.inference.facts import Tensor, UndecidedError
from onnxdoctor.model import schemas
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.graph import Node
from onnxdoctor.model.schemas import Schema
from onnxdoctor.rewrite.build import Builder
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute
from onnxdoctor.rewrite.remove import remove_where

T = TypeVar("T")


def is_plain(own: Schema, other: Schema) -> bool:
    """Returns whether two versions of an operator have the same signature.

    The types that they allow are ignored, since `check` tests those in the result.
    """

    def signature(schema: Schema) -> object:
        counts = schema.input_counts, schema.output_counts
        return counts, schema.attributes, schema.defaults, schema.deprecated

    return signature(own) == signature(other)


def require(condition: object) -> None:
    if not condition:
        raise UndecidedError


class Crossing:
    """One node that is being converted, with the operations that the steps in `meanings` use.

    A method raises UndecidedError if a fact that it needs is unknown, or differs between the calls
    of the function that holds the node.
    """

    def __init__(self, draft: Draft, node: Node, visits: Sequence[Visit], schema: Schema) -> None:
        self._draft, self._visits, self._schema = draft, visits, schema
        self.node, self.proto = node, draft.node(node)
        self.schema_after, self._is_replaced = schema, False

    @cached_property
    def new(self) -> Builder:
        return self._draft.before(self.node)

    def has(self, at: int) -> bool:
        return any(self.node.inputs[at : at + 1])

    def known(self, at: int, read: Callable[[Tensor], T]) -> T:
        """Returns the fact that `read` takes from input `at`, if all visits agree on it."""
        values = (visit.operands[at] for visit in self._visits)
        found = {read((value and tensor_of(value.fact)) or Tensor()) for value in values}
        require(len(found) == 1 and None not in found)
        return found.pop()

    def ints(self, at: int) -> tuple[int, ...]:
        return self.known(at, lambda tensor: tensor.ints)

    def rank(self, at: int = 0) -> int:
        return self.known(at, lambda tensor: tensor.rank)

    def dtype(self, at: int = 0) -> str:
        return self.known(at, lambda tensor: tensor.dtype) or ""

    def setting(self, name: str, default: Any = None) -> Any:
        given = self.node.attribute(name)
        require(not (given and given.ref_attr_name))
        return value_of(given) if given else self._schema.defaults.get(name, default)

    def take(self, name: str, default: Any = None) -> Any:
        """Removes an attribute from the node, and returns its value or its default."""
        remove_where(self.proto.attribute, lambda attribute: attribute.name == name)
        return self.setting(name, default)

    def set(self, name: str, value: Any) -> None:
        set_attribute(self.proto, name, value)

    def become(self, op_type: str) -> None:
        self.proto.op_type = op_type
        self.schema_after = schemas.standard("", op_type, self.schema_after.since) or self._schema

    def replace(self, op_type: str, *inputs: str, **settings: Any) -> None:
        """Replaces the node by a new one, which takes over its first output."""
        self._draft.retire(self.node)
        self.new.op(op_type, *inputs, into=self.node.outputs[0], **settings)
        self._is_replaced = True

    def finish(self) -> None:
        """Makes the remaining changes that follow from the two signatures alone.

        Inputs become attributes or the reverse, and a default that has changed is written out.
        """
        if self._is_replaced:
            return
        own, other, proto = self._schema, self.schema_after, self.proto
        require(not other.deprecated)
        for at in reversed(range(other.input_counts[-1], len(proto.input))):
            if proto.input[at]:
                require((name := own.input(at).name) in other.attributes)
                require(numbers := self.ints(at))
                self.set(name, numbers)
            del proto.input[at]
        require(not any(proto.output[other.output_counts[-1] :]))
        del proto.output[other.output_counts[-1] :]
        slots = {parameter.name.lower(): at for at, parameter in enumerate(other.inputs)}
        for name in [a.name for a in proto.attribute if a.name not in other.attributes]:
            if (value := self.take(name)) != own.defaults.get(name):
                require(name in slots)
                proto.input.extend([""] * (slots[name] + 1 - len(proto.input)))
                proto.input[slots[name]] = self._vector(value)
        given = {attribute.name for attribute in proto.attribute}
        for name in own.defaults.keys() & other.attributes.keys() - given:
            if own.defaults[name] != other.defaults.get(name):
                self.set(name, own.defaults[name])
        proto.input.extend([""] * (other.input_counts[0] - len(proto.input)))
        require(all(other.input(at).optional for at, name in enumerate(proto.input) if not name))

    def _vector(self, value: Any) -> str:
        items = value if isinstance(value, tuple) else (value,)
        dtype = "float32" if any(isinstance(item, float) for item in items) else "int64"
        return self.new.constant(dtype, [len(items)], items)
