"""A model's diagnostics as cards, and what stands above them."""

from __future__ import annotations

from onnxdoctor.core.diagnostics import Diagnostic, Severity
from onnxdoctor.core.excerpts import Focus, Portrait
from onnxdoctor.core.results import ModelResult
from onnxdoctor.report.grouping import grouped
from onnxdoctor.report.html.content import Card, Datum, Pane
from onnxdoctor.report.text import place
from onnxdoctor.support.wording import byte_size, plural


def pane(result: ModelResult, focus: Focus, label: str = "") -> Pane:
    if result.portrait is None:
        return Pane(None, label)
    excerpts = result.portrait.excerpts
    return Pane(excerpts.get(focus), label, is_cut=focus not in excerpts)


def finding_groups(result: ModelResult, path: str = "") -> list[list[Card]]:
    def card(d: Diagnostic) -> Card:
        panes = [pane(result, Focus.of(d))]
        return Card(d.severity, d.severity, d.message, place(path, d.location), d, panes, d.rule)

    return [[*map(card, group)] for group in grouped(result.diagnostics)]


def standing(result: ModelResult) -> Datum:
    """Sorted with the worst last, as counts are."""
    has_warning = any(d.severity is Severity.WARNING for d in result.diagnostics)
    if not result.ok or result.fails_gate:
        return Datum(result.standing, "error", 3 if result.portrait is None else 2)
    return Datum(result.standing, "warning" if has_warning else "good", int(has_warning))


def opsets(portrait: Portrait) -> str:
    found = portrait.opsets
    return ", ".join(f"{domain} {version}".strip() for domain, version in sorted(found.items()))


def facts(portrait: Portrait | None) -> list[str]:
    if portrait is None:
        return []
    said = [plural(portrait.nodes, "node"), byte_size(portrait.size)]
    said += [f"opset {opsets(portrait)}"] * bool(portrait.opsets)
    return said + [f"from {portrait.producer}"] * bool(portrait.producer)
