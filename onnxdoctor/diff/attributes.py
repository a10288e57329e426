"""What a node's attributes mean, whether they are written out or left to their defaults."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from onnxdoctor.diff.tables import Table
from onnxdoctor.diff.weights import Weight, difference, number
from onnxdoctor.inference.describe import describe
from onnxdoctor.inference.protos import from_type
from onnxdoctor.model import dtypes, schemas
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.wording import plural

MAX_ENTRIES = 8  # the longest list that is shown in full
MAX_TEXT = 60

# Defaults that the specification gives only in prose.
_EVERY_ENTRY = {"strides": 1, "dilations": 1, "pads": 0, "output_padding": 0}
_ACTIVATIONS = {"LSTM": ("Sigmoid", "Tanh", "Tanh"), "GRU": ("Sigmoid", "Tanh")}


class Reference(NamedTuple):
    """An attribute inside a function whose value the calling node supplies (`ref_attr_name`)."""

    name: str


def stated(node: Node, kernel: tuple[int, ...] | None) -> dict[str, Any]:
    """Gives the node's attributes that differ from their defaults, without its subgraphs.

    `kernel` is the shape of the node's second input, if that input is a weight.
    """
    found, known = {}, defaults(node)
    for attribute in node.attributes:
        if attribute.HasField("g") or attribute.graphs:
            continue
        name, value = attribute.name, _value(attribute, node.graph.model)
        is_default = name in known and key(known[name]) == key(value)
        if not is_default and not _is_implied(node, name, value, kernel):
            found[name] = value
    return found


def defaults(node: Node) -> Mapping[str, Any]:
    model = node.graph.model
    if model.functions and (body := model.functions.get(node.key)):
        return function_defaults(body)
    return _schema_defaults(node.domain, node.op_type, node.graph.opsets.get(node.domain, 1))


def function_defaults(body: Graph) -> dict[str, Any]:
    assert isinstance(body.proto, pb.FunctionProto)
    return {default.name: _value(default, body.model) for default in body.proto.attribute_proto}


@cache
def _schema_defaults(domain: str, op_type: str, opset: int) -> Mapping[str, Any]:
    schema = schemas.standard(domain, op_type, opset) or schemas.runtime(domain, op_type, opset)
    return schema.defaults if schema else {}


def _is_implied(node: Node, name: str, value: Any, kernel: tuple[int, ...] | None) -> bool:
    """Whether the value is a default that the operator's schema does not list."""
    if node.domain:
        return False
    if node.op_type == "ConstantOfShape" and isinstance(value, Weight):
        return value.dtype == "float32" and value.sample == bytes(4)
    if not isinstance(value, tuple):
        return False
    if name in _EVERY_ENTRY and node.op_type != "Pad":
        return all(entry == _EVERY_ENTRY[name] for entry in value)
    if name == "kernel_shape" and node.op_type.startswith("Conv"):
        return kernel is not None and value == kernel[2:]
    if name == "activations" and (usual := _ACTIVATIONS.get(node.op_type)):
        return value in (usual, usual * 2)
    return name == "perm" and value == tuple(reversed(range(len(value))))


def _value(attribute: pb.AttributeProto, model: Model) -> Any:
    def plain(value: Any) -> Any:
        if isinstance(value, pb.TensorProto | pb.SparseTensorProto):
            return Weight(value, model)
        return describe(from_type(value)) if isinstance(value, pb.TypeProto) else value

    if attribute.ref_attr_name:
        return Reference(attribute.ref_attr_name)
    value = Table.of(attribute) or value_of(attribute)
    if isinstance(value, tuple) and value and not isinstance(value[0], int | float | str):
        return tuple(map(plain, value))
    return None if isinstance(value, pb.GraphProto) else plain(value)


def key(value: Any) -> Any:
    """Gives a hashable form of an attribute's value, in which NaN equals NaN and 1.0 is not 1."""
    if isinstance(value, tuple) and value and isinstance(value[0], float | Weight):
        return tuple(map(key, value))
    if isinstance(value, float):
        return ("float", value if value == value else None)
    return value.key if isinstance(value, Weight | Table) else value


def weights_in(values: Mapping[str, Any]) -> Iterator[Weight]:
    for value in values.values():
        entries = value if isinstance(value, tuple) else (value,)
        if entries and isinstance(entries[0], Weight):
            yield from entries


def equal(a: Any, b: Any) -> bool:
    if isinstance(a, Table) and isinstance(b, Table):
        return len(a) == len(b) and next(a.changed(b), None) is None
    ours, theirs = [*weights_in({"": a})], [*weights_in({"": b})]
    if ours and len(ours) == len(theirs):
        return all(map(Weight.equals, ours, theirs))
    return bool(key(a) == key(b))


def differences(
    a: Node, ours: Mapping[str, Any], b: Node, theirs: Mapping[str, Any]
) -> Iterator[str]:
    """Describes each attribute that differs between two nodes, as in `axis: 3 -> 2`.

    An attribute that neither node sets can differ too, if its default changed with the opset.
    """
    old_defaults, new_defaults = defaults(a), defaults(b)
    names = {*ours, *theirs}
    if old_defaults is not new_defaults and a.key not in a.graph.model.functions:
        names |= old_defaults.keys() & new_defaults.keys()
    for name in sorted(names):
        old, new = ours.get(name, old_defaults.get(name)), theirs.get(name, new_defaults.get(name))
        if not equal(old, new):
            old, new = _as_written(a, name, old), _as_written(b, name, new)
            if not equal(old, new):  # one written value may be the default of only one node
                yield f"{name}: {transition(old, new, name)}"


def _as_written(node: Node, name: str, value: Any) -> Any:
    attribute = node.attribute(name) if value is None else None
    return _value(attribute, node.graph.model) if attribute else value


def transition(old: Any, new: Any, name: str = "") -> str:
    if isinstance(old, Weight) and isinstance(new, Weight):
        return difference(old, new).message
    is_list = isinstance(old, tuple | Table) and isinstance(new, tuple | Table)
    if is_list and len(old) == len(new) > MAX_ENTRIES:
        if isinstance(old, Table) and isinstance(new, Table):
            moved = list(old.changed(new))
        else:
            moved = [index for index in range(len(old)) if not equal(old[index], new[index])]
        at = moved[0]
        first = f"the first at [{at}] ({spelled(old[at])} -> {spelled(new[at])})"
        return f"{len(moved):,} of {len(old):,} entries changed, {first}"
    return f"{spelled(old, name)} -> {spelled(new, name)}"


def spelled(value: Any, name: str = "") -> str:
    if value is None:
        return "unset"
    if isinstance(value, Reference):
        return f"@{value.name}"
    if isinstance(value, Weight):
        return value.spelled() or value.type
    if isinstance(value, Table):
        return plural(len(value), "entry", "entries")
    if isinstance(value, tuple):
        few = len(value) <= MAX_ENTRIES
        return (
            f"[{', '.join(map(spelled, value))}]" if few else plural(len(value), "entry", "entries")
        )
    if isinstance(value, str):
        return f'"{value[:MAX_TEXT]}{"…" if len(value) > MAX_TEXT else ""}"'
    if name in ("to", "dtype", "output_dtype") and isinstance(value, int):
        return dtypes.name_of(value) or str(value)
    return number(value)
