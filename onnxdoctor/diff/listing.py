"""Prints a model as lines of text for a line-by-line diff, such as git's `textconv`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any

from onnxdoctor.diff import attributes
from onnxdoctor.diff.flow import Flow, Op
from onnxdoctor.diff.stored import name_of
from onnxdoctor.diff.tables import Table
from onnxdoctor.diff.weights import Weight
from onnxdoctor.model import external
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import declared_types

INDENT = "  "


def listing(model: Model) -> Iterator[str]:
    proto = model.proto
    yield f"ir_version {proto.ir_version}"
    yield f"producer {proto.producer_name} {proto.producer_version}".rstrip()
    yield from _opsets(model.opsets)
    yield from sorted(f"metadata {e.key} = {_value(e.value)}" for e in proto.metadata_props)
    yield f"graph {proto.graph.name}"
    yield from _indented(_graph(Flow(model.main, {}, fed={*model.main.inputs})))
    for body in sorted(model.bodies, key=lambda body: body.role):
        yield f"function {body.role}{_attributes(attributes.function_defaults(body))}"
        yield from _indented([*_opsets(body.opsets), *_graph(Flow(body, {}))])


def digest(chunks: Iterable[bytes]) -> str:
    total = sha256()
    for chunk in chunks:
        total.update(chunk)
    return f"sha256:{total.hexdigest()[:16]}"


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (INDENT + line for line in lines)


def _opsets(opsets: dict[str, int]) -> list[str]:
    return [f"opset {domain or 'ai.onnx'} {version}" for domain, version in sorted(opsets.items())]


def _graph(flow: Flow) -> Iterator[str]:
    for role, ops in (("input", flow.inputs), ("output", flow.outputs)):
        types = declared_types(flow.graph, role)
        for op in ops:
            kind = types.get(op.name)
            yield f"{role} {op.name}" + (f": {kind}" if kind else "")
    yield from sorted(f"weight {name_of(op)}: {_value(op.weight)}" for op in flow.constants)
    for op in flow.ops:
        yield from _node(op)


def _node(op: Op) -> Iterator[str]:
    node = op.node
    assert node is not None
    operator = ".".join(filter(None, node.key))
    call = f"{operator}{_attributes(op.attributes)} ({', '.join(node.inputs)})"
    yield f"{f'[{node.name}] ' if node.name else ''}{', '.join(node.outputs)} = {call}"
    for role, body in op.bodies.items():
        yield from _indented([role, *_indented(_graph(body))])


def _attributes(values: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{name} = {_value(value, name)}" for name, value in sorted(values.items()))
    return f" <{listed}>" if listed else ""


def _value(value: Any, name: str = "") -> str:
    """Formats a value. A long one gets a hash, so that any change to it changes the line."""
    if isinstance(value, Weight):
        return _weight(value)
    if isinstance(value, Table):
        value = tuple(value[:])
    if weights := [*attributes.weights_in({name: value})]:
        return f"[{', '.join(map(_weight, weights))}]"
    text = attributes.spelled(value, name)
    long_text = len(repr(value)) > attributes.MAX_TEXT
    cut = long_text or (isinstance(value, tuple) and len(value) > attributes.MAX_ENTRIES)
    return f"{text} {digest([repr(value).encode()])}" if cut else text


def _weight(weight: Weight) -> str:
    # git hands over one file without its neighbours, so the external data could be read for only
    # one of the two versions.
    if external.is_external(weight.tensor):
        place = " ".join(f"{k}={v}" for k, v in sorted(external.entries(weight.tensor).items()))
        return f"{weight.type} external {place}"
    if values := weight.spelled():
        return f"{weight.type} = {values}"
    parts = (part.content() for part in (weight, weight.indices) if part)
    return f"{weight.type} {digest(chunk for part in parts if part for chunk in part.chunks())}"
