"""Two models' files next to each other, for a page."""

from __future__ import annotations

from onnxdoctor.core.excerpts import Portrait
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.sections import Row, Section, Table, Tone, code, number, section
from onnxdoctor.report.content.findings import opsets
from onnxdoctor.support.wording import byte_size


def side_by_side(first: ModelResult, second: ModelResult) -> list[Section]:
    a, b = first.portrait, second.portrait
    if a is None or b is None:
        return []
    ours, theirs = ({f"{role} `{n}`": kind for role, n, kind in p.interface} for p in (a, b))
    rows = [
        ("file", code(first.path), code(second.path)),
        _pair("file size", byte_size(a.size), byte_size(b.size)),
        _pair("nodes", f"{a.nodes:,}", f"{b.nodes:,}"),
        _pair("opset", opsets(a), opsets(b)),
    ]
    if a.producer or b.producer:
        rows.append(_pair("producer", a.producer, b.producer))
    rows += (_pair(end, ours.get(end, ""), theirs.get(end, "")) for end in ours | theirs)
    return [
        operator_changes(a, b, ("A", "B")),
        section("Side by side", Table(("", "A", "B"), rows)),
    ]


def _pair(label: str, old: str, new: str) -> Row:
    if old == new:
        return label, code(old), code(new)
    return label, code(old, Tone.REMOVED if old else None), code(new, Tone.ADDED if new else None)


def operator_changes(a: Portrait, b: Portrait, labels: tuple[str, str]) -> Section:
    counts = {
        op: (a.operators.get(op, 0), b.operators.get(op, 0))
        for op in {**a.operators, **b.operators}
    }
    gains = {op: new - old for op, (old, new) in counts.items() if old != new}
    rows = [
        (code(op), *map(number, counts[op]), number(gain, f"{gain:+,}"))
        for op, gain in sorted(gains.items(), key=lambda entry: -abs(entry[1]))
    ]
    return section("Operators whose count changed", Table(("operator", *labels, "change"), rows))
