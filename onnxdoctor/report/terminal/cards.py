"""Draws findings, changes and the steps of a repair at a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from rich.text import Text

from onnxdoctor.core.diagnostics import Diagnostic, Operand, Severity
from onnxdoctor.report.content.findings import may_be_repaired
from onnxdoctor.report.document import SIGNS, Card
from onnxdoctor.report.grouping import more_like
from onnxdoctor.report.terminal.blocks import COLOURS, leads, show_sentences
from onnxdoctor.report.terminal.screen import MARK, Screen, styled
from onnxdoctor.support.text import printable

_FIX_FLAGS = {None: "", "safe": " (--fix)", "unsafe": " (--fix --unsafe-fixes)"}


@dataclass
class Room:
    """The lines that are left for findings, so that a report of thousands has about 200 lines."""

    in_full: float = 110
    in_brief: float = 25  # the errors that come after those get one line each
    hidden: int = 0  # how many findings found no room

    @classmethod
    def unlimited(cls) -> Room:
        return cls(inf, inf)


def show_cards(screen: Screen, groups: Sequence[Sequence[Card]], room: Room) -> None:
    _show_changes(screen, [card for group in groups for card in group if not card.rule])
    for card, *others in (group for group in groups if group[0].rule):
        if card.diagnostic is None:
            _show_heading(screen, card)
            show_sentences(screen, card.facts)
        elif room.in_full > 0:
            before = screen.height
            _show_heading(screen, card)
            _show_evidence(screen, card.diagnostic, [c.diagnostic for c in others if c.diagnostic])
            room.in_full -= screen.height - before
            if room.in_full <= 0:
                screen.gap()
        elif room.in_brief > 0 and card.diagnostic.severity is Severity.ERROR:
            room.in_brief -= 1
            room.hidden += len(others)
            line = Text.assemble(_label(card), styled(card.place))
            line.truncate(screen.width, overflow="ellipsis")
            screen.line(line)
        else:
            room.hidden += 1 + len(others)


def _show_changes(screen: Screen, cards: Sequence[Card]) -> None:
    for card, lead in zip(cards, leads([card.level for card in cards]), strict=True):
        sign = (SIGNS[card.tone], COLOURS[card.tone])
        screen.paragraph(card.message, Text.assemble(lead, sign, " "))


def _label(card: Card) -> Text:
    return Text.assemble((f"{card.level}[{card.rule}]", f"bold {COLOURS[card.tone]}"), ": ")


def _show_heading(screen: Screen, card: Card) -> None:
    screen.gap()
    screen.paragraph(styled(card.message, "bold"), _label(card), indent=4)
    if card.place:
        screen.paragraph(card.place, Text("  --> ", "blue"))


def _show_evidence(screen: Screen, diagnostic: Diagnostic, others: Sequence[Diagnostic]) -> None:
    # A warning about one value has said all in its message.
    if diagnostic.operands and (
        diagnostic.severity is Severity.ERROR or not diagnostic.location.value
    ):
        screen.gap()
        rows = [(o.role, o.value, _marked(o), o.made_by) for o in diagnostic.operands]
        screen.records(("input", "value", "type", "made by"), rows, stack=(2, 1, 3))
        screen.gap()
    for note in diagnostic.related:
        screen.paragraph(note.message, Text("  note: ", "bold"))
    if others:
        screen.paragraph(more_like(diagnostic, others, by_name=True), Text("  also: ", "bold"))
    if diagnostic.help:
        screen.paragraph(diagnostic.help + _how_to_mend(diagnostic), Text("  help: ", "bold green"))


def _how_to_mend(diagnostic: Diagnostic) -> str:
    if may_be_repaired(diagnostic):
        return " (try onnxdoctor repair)"
    return _FIX_FLAGS[diagnostic.fix]


def _marked(operand: Operand) -> Text:
    text = Text(printable(operand.type))
    for span in operand.marks:
        text.stylize(MARK, *(len(printable(operand.type[:edge])) for edge in span))
    return text
