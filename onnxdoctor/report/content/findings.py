"""A model's diagnostics as cards, and its standing in a word."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onnxdoctor.core import catalogue
from onnxdoctor.core.diagnostics import Diagnostic, NoteKind, Severity, place
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.sections import Cell, Tone, badge
from onnxdoctor.report.document import Card, Pane
from onnxdoctor.report.grouping import grouped
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import byte_size, plural

if TYPE_CHECKING:
    from onnxdoctor.core.excerpts import Focus, Portrait


def finding_groups(result: ModelResult, view: View, *, with_path: bool) -> list[list[Card]]:
    def card(found: Diagnostic) -> Card:
        where = place(result.path if with_path else "", found.location)
        panes = [_pane_of(result, found)] if view.is_page else []
        tone = Tone(found.severity)
        return Card(found.severity, tone, found.message, where, found, panes, found.rule)

    groups = grouped(result.diagnostics, by_cause=not view.everything)
    return [[*map(card, group)] for group in groups]


def _pane_of(result: ModelResult, found: Diagnostic) -> Pane:
    from onnxdoctor.core.excerpts import Focus

    return pane(result, Focus.of(found))


def pane(result: ModelResult, focus: Focus, label: str = "") -> Pane:
    if result.portrait is None:
        return Pane(None, label)
    excerpts = result.portrait.excerpts
    return Pane(excerpts.get(focus), label, is_cut=focus not in excerpts)


def may_be_repaired(found: Diagnostic) -> bool:
    """Whether `repair` has a cure for the finding, and has not just tried it in vain."""
    rule = catalogue.named(found.rule)
    is_tried = any(note.kind is NoteKind.NOT_REPAIRED for note in found.related)
    return bool(rule.check) and callable(rule.cure) and not is_tried


def standing(result: ModelResult) -> Cell:
    """The model's status as a badge. The worse the status, the higher its `order`."""
    if not result.ok or result.fails_gate:
        tone, order = Tone.ERROR, 2 if result.pinnable else 3
    elif any(found.severity is Severity.WARNING for found in result.diagnostics):
        tone, order = Tone.WARNING, 1
    else:
        tone, order = Tone.GOOD, 0
    return badge(result.standing, tone)._replace(order=order)


def opsets(portrait: Portrait) -> str:
    found = sorted(portrait.opsets.items())
    return ", ".join(f"{domain} {version}".strip() for domain, version in found)


def file_facts(portrait: Portrait | None) -> list[str]:
    if portrait is None:
        return []
    said = [plural(portrait.nodes, "node"), byte_size(portrait.size)]
    if portrait.opsets:
        said.append(f"opset {opsets(portrait)}")
    if portrait.producer:
        said.append(f"from {portrait.producer}")
    return said
