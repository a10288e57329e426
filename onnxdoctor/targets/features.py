"""The single things about a node that a runtime may refuse. A table's forms are sets of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from onnxdoctor.inference.signature import type_list
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import Schema
from onnxdoctor.support.wording import series
from onnxdoctor.targets.operation import Operation, is_static

# Each kind with its description and its remedy.
_WORDS = {
    "type": ("`{name}` of type {value}", "Cast `{name}` to {others}"),
    "mixed": ("floats of different types", "Cast them to one type"),
    "rank": ("`{name}` of rank {value}", "Reshape `{name}` to {others}"),
    "empty": ("an empty `{name}`", "leave out the node, or give `{name}` an element"),
    "dynamic": ("`{name}` of dynamic sizes", "export with fixed sizes"),
    "variable": ("`{name}` not constant", "make `{name}` an initializer"),
    "fed": ("`{name}` computed from an input", "make `{name}` an initializer"),
    "input": ("the input `{name}`", "leave `{name}` out, and apply it in nodes of its own"),
    "no-input": ("no input `{name}`", "give `{name}` explicitly"),
    "output": ("the output `{name}`", "leave `{name}` out, or compute it in nodes of its own"),
    "attribute": ("`{name}` = {value}", "rewrite the node so that `{name}` has {others}"),
    "set": ("`{name}` set", "rewrite the node so that it needs no `{name}`"),
    "unset": ("no `{name}`", "set `{name}` explicitly"),
}
_WIDE = {"float16", "bfloat16", "float32", "float64"}
_NEUTRAL = {"dilations": 1, "strides": 1, "pads": 0, "output_padding": 0}
_NUMBERS = ("axis", "group", "dim", "heads", "seed", "size", "width", "height")  # not choices


class Feature(NamedTuple):
    kind: str
    name: str = ""  # of an input, an output or an attribute
    value: str = ""

    @staticmethod
    @cache
    def parse(text: str) -> Feature:
        """As in `attribute mode cubic`."""
        return Feature(*text.split(" ", 2))

    def __str__(self) -> str:
        return " ".join(self).rstrip()

    @property
    def description(self) -> str:
        return _WORDS[self.kind][0].format(name=self.name, value=self.value)

    def remedy(self, others: Sequence[str]) -> str:
        """`others` are values in its place that are known to work."""
        noun = "value" if self.kind == "attribute" else self.kind
        listed = type_list(others) if self.kind == "type" else f"the {noun} {series(others, 'or')}"
        choice = listed if others else f"another {noun}"
        return _WORDS[self.kind][1].format(name=self.name, others=choice)


def features_of(operation: Operation) -> frozenset[Feature]:
    if (schema := operation.schema) is None:
        return frozenset()
    first = {slot.parameter.variable: slot for slot in reversed(operation.slots)}
    types = [Feature("type", slot.parameter.name, slot.type) for slot in first.values()]
    if len({slot.type for slot in operation.slots if slot.position is not None} & _WIDE) > 1:
        types.append(Feature("mixed"))
    return frozenset((*types, *_of_values(operation, schema), *_of_attributes(operation, schema)))


def _of_values(operation: Operation, schema: Schema) -> Iterator[Feature]:
    for index, parameter in enumerate(schema.inputs):
        name, value = parameter.name, operation.operands[index] if operation.has(index) else None
        if parameter.optional:
            yield Feature("input" if value else "no-input", name)
        if value is None:
            continue
        if not operation.fixed[index]:
            yield Feature("variable", name)
            if value.from_data:
                yield Feature("fed", name)
        # A vector of one element often passes for a scalar.
        if (shape := operation.tensor(index).shape) is not None and shape != (1,):
            yield Feature("rank", name, str(len(shape)))
            if 0 in shape:
                yield Feature("empty", name)
            if not is_static(value):
                yield Feature("dynamic", name)
    for parameter, result in zip(schema.outputs, operation.results, strict=False):
        if parameter.optional and result:
            yield Feature("output", parameter.name)


def _of_attributes(operation: Operation, schema: Schema) -> Iterator[Feature]:
    for name, attribute in schema.attributes.items():
        value, default = operation.setting(name), schema.defaults.get(name)
        is_choice = attribute.type == pb.AttributeProto.INT and not name.endswith(_NUMBERS)
        if value is None:
            yield Feature("unset", name)
        elif isinstance(value, str) or (is_choice and default is not None):
            yield Feature("attribute", name, str(value))
        elif name in _NEUTRAL and isinstance(value, tuple):
            if any(item != _NEUTRAL[name] for item in value):
                yield Feature("set", name)
        elif value != default:
            yield Feature("set", name)
