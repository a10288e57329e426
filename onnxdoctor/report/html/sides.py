"""The two models of a diff, next to each other."""

from __future__ import annotations

from onnxdoctor.core.excerpts import Portrait
from onnxdoctor.diff.results import DiffResult
from onnxdoctor.report.html.content import Datum, Panel, Row, figure, literal
from onnxdoctor.report.html.cost import cost_change
from onnxdoctor.report.html.findings import opsets
from onnxdoctor.support.wording import byte_size


def side_by_side(result: DiffResult) -> list[Panel]:
    first, second = result.models
    a, b = first.portrait, second.portrait
    if a is None or b is None or result.ways:
        return []
    ours, theirs = ({f"{role} `{n}`": kind for role, n, kind in p.interface} for p in (a, b))
    rows = [
        ("file", literal(first.path), literal(second.path)),
        _pair("file size", byte_size(a.size), byte_size(b.size)),
        _pair("nodes", f"{a.nodes:,}", f"{b.nodes:,}"),
        _pair("opset", opsets(a), opsets(b)),
        *[_pair("producer", a.producer, b.producer)] * bool(a.producer or b.producer),
        *(_pair(end, ours.get(end, ""), theirs.get(end, "")) for end in ours | theirs),
    ]
    cost = [cost_change(*result.costs)] if result.costs else []
    return [
        *cost,
        operator_changes(a, b, ("A", "B")),
        Panel("Side by side", ("", "A", "B"), rows, is_wide=True),
    ]


def _pair(label: str, old: str, new: str) -> Row:
    if old == new:
        return label, literal(old), literal(new)
    return label, Datum(old, "code old" if old else ""), Datum(new, "code new" if new else "")


def operator_changes(a: Portrait, b: Portrait, labels: tuple[str, str]) -> Panel:
    counts = {
        op: (a.operators.get(op, 0), b.operators.get(op, 0))
        for op in {**a.operators, **b.operators}
    }
    gains = {op: new - old for op, (old, new) in counts.items() if old != new}
    rows = [
        (literal(op), *map(figure, counts[op]), figure(gain, f"{gain:+,}"))
        for op, gain in sorted(gains.items(), key=lambda entry: -abs(entry[1]))
    ]
    return Panel("Operators whose count changed", ("operator", *labels, "change"), rows)
