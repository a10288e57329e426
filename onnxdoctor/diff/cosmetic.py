"""Changes that leave the computation alone: names, the order of nodes, and metadata."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.diff.alignment import Alignment
from onnxdoctor.diff.attributes import spelled
from onnxdoctor.diff.flow import Flow, Op
from onnxdoctor.diff.results import Change, Level
from onnxdoctor.diff.stored import Weights, name_of
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import from_proto

_MODEL_FIELDS = (
    "ir_version",
    "producer_name",
    "producer_version",
    "domain",
    "model_version",
    "doc_string",
)


def names(alignment: Alignment, weights: Weights) -> Iterator[Change]:
    for a, b in alignment.graphs:
        old, new = (f.graph.role if f.graph.is_function else f.graph.proto.name for f in (a, b))
        places = a.graph.location(), b.graph.location()
        if old != new:
            noun = "function" if a.graph.is_function else "graph"
            text = f"the {noun} `{old}` was renamed to `{new}`"
            yield Change(Level.NAMES, *places, text, f"{noun} renamed")
        for op in (*(a.inputs if a is not alignment.a else ()), *a.ops):
            if (twin := op.partner) and not _has_same_names(op, twin):
                yield from _renamings(op, twin)
        if _is_reordered(a):
            text = f"the nodes of `{a.graph.path}` are stored in another order"
            yield Change(Level.NAMES, *places, text, "graph reordered")
    for ours, theirs in weights.renamed:
        old, new = name_of(ours), name_of(theirs)
        text = f"the weight `{old}` was renamed to `{new}`"
        yield Change(Level.NAMES, ours.location(old), theirs.location(new), text, "weight renamed")


def _is_reordered(flow: Flow) -> bool:
    ops = flow.ops if flow.graph.is_sorted else sorted(flow.ops, key=_position)
    theirs = [_position(op.partner) for op in ops if op.partner]
    return theirs != sorted(theirs)


def _position(op: Op) -> int:
    return op.node.index if op.node else 0


def _has_same_names(a: Op, b: Op) -> bool:
    return a.name == b.name and (a.node and a.node.outputs) == (b.node and b.node.outputs)


def _renamings(a: Op, b: Op) -> Iterator[Change]:
    if a.node and a.name != b.name:
        text = f"{a.title} was renamed to `{b.name}`" if b.name else f"{a.title} lost its name"
        yield Change(Level.NAMES, a.location(), b.location(), text, "node renamed")
    for old, new in zip(_results(a), _results(b), strict=False):
        if old != new and not (_is_returned(a, old) or _is_returned(b, new)):
            text = f"the value `{old}` was renamed to `{new}`"
            yield Change(Level.NAMES, a.location(old), b.location(new), text, "value renamed")


def _results(op: Op) -> Iterator[str]:
    return filter(None, op.node.outputs if op.node else [op.name])


def _is_returned(op: Op, name: str) -> bool:
    """Whether the value is an output of the model, whose renaming is a change of interface."""
    graph = op.flow.graph
    return graph is graph.model.main and name in graph.outputs


def metadata(alignment: Alignment, weights: Weights) -> Iterator[Change]:
    a, b = (model.proto for model in alignment.models)
    ours, theirs = ({f: getattr(p, f) or None for f in _MODEL_FIELDS} | _notes(p) for p in (a, b))
    yield from _entries("the model", ours, theirs, Location(), Location())
    for field in ("training_info", "configuration"):
        if getattr(a, field, None) != getattr(b, field, None):
            text = f"the model: {field} changed"
            yield Change(Level.METADATA, Location(), Location(), text, f"{field} changed")
    stored: dict[Flow, dict[str, str]] = {flow: {} for flow in alignment.flows(0)}
    for x, y in weights.pairs:
        stored[x.flow][name_of(x)] = name_of(y)
    for old, new in alignment.graphs:
        subject = f"the graph `{old.graph.path}`"
        notes = _notes(old.graph.proto), _notes(new.graph.proto)
        yield from _entries(subject, *notes, old.graph.location(), new.graph.location())
        yield from _declarations(old, new, stored[old], is_main=old is alignment.a)
    annotated = {node for flows in alignment.graphs for f in flows for node in f.graph.annotated}
    for x, y in alignment.pairs if annotated else ():
        if annotated.isdisjoint((x.node, y.node)):
            continue
        if x.node and y.node and (ours := _notes(x.node.proto)) != (theirs := _notes(y.node.proto)):
            for change in _entries(x.title, ours, theirs, x.location(), y.location()):
                yield change._replace(pattern=f"node metadata {change.kind}")


def _notes(proto: Any) -> dict[str, Any]:
    found = {f"`{entry.key}`": entry.value for entry in proto.metadata_props}
    return found | {"doc_string": proto.doc_string} if proto.doc_string else found


def _entries(
    subject: str, ours: Mapping[str, Any], theirs: Mapping[str, Any], a: Location, b: Location
) -> Iterator[Change]:
    for key in dict.fromkeys([*ours, *theirs]):
        old, new = ours.get(key), theirs.get(key)
        if old != new:
            what = f"{key}: {spelled(old)} -> {spelled(new)}"
            places = None if old is None else a, None if new is None else b
            yield Change(Level.METADATA, *places, f"{subject}: {what}", what)


@lru_cache(maxsize=1 << 10)
def _spelled_type(serialised: bytes) -> str:
    return str(from_proto(pb.TypeProto.FromString(serialised)) or "?")


def _declarations(a: Flow, b: Flow, weights: dict[str, str], *, is_main: bool) -> Iterator[Change]:
    """Yields the changes to the declared types and metadata of values that both graphs have.

    The types of the main graph's inputs and outputs are left to the comparison of interfaces.
    """

    def declared(flow: Flow) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for role, info in flow.graph.declared():
            entry = found.setdefault(info.name, {})
            entry |= _notes(info)
            if role == "value_info" or not is_main:
                entry["value_info"] = _spelled_type(info.type.SerializeToString())
        return found

    ours, theirs = declared(a), declared(b)
    makers = {ref.op for name in ours if (ref := a.values.get(name))}
    makers |= {ref.op.partner for name in theirs if (ref := b.values.get(name)) and ref.op.partner}
    same = {
        ref.name: twin.name
        for op in (*a.inputs, *a.ops)
        if op in makers and op.partner
        for ref, twin in zip(op.results(), op.partner.results(), strict=False)
    }
    for old, new in (same | weights).items():
        if (before := ours.get(old, {})) != (after := theirs.get(new, {})):
            places = a.graph.location(old), b.graph.location(new)
            for change in _entries(f"`{old}`", before, after, *places):
                yield change._replace(pattern=f"value_info {change.kind}")
