"""`repair`'s report for a person at a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from rich.text import Text

from onnxdoctor.repair.results import RepairResult
from onnxdoctor.report import repair_text
from onnxdoctor.report.screen import Screen, styled
from onnxdoctor.report.terminal import Room, show_diagnostics
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import plural


def render(result: RepairResult, view: View) -> Iterator[str]:
    screen = Screen(plain=view.plain)
    for step in result.steps:
        lead = Text.assemble((f"repaired[{step.rule}]", "bold green"), ": ")
        screen.paragraph(styled(step.change, "bold"), lead, indent=4)
        for label, text in repair_text.facts(step):
            screen.paragraph(text, Text(f"{label:>8}: ", "bold"))
        screen.line()
    for header, rows in (repair_text.tried(result), repair_text.table(result)):
        if rows:
            screen.table(header, rows)
            screen.line()
    for label, text in (remarks := [*repair_text.remarks(result)]):
        screen.paragraph(text, Text(f"{label:>8}: ", "bold"))
    if remarks:
        screen.line()
    show_diagnostics(screen, result, room := Room(inf, inf) if view.everything else Room())
    if room.hidden:
        screen.paragraph(f"… and {plural(room.hidden, 'more finding')}: --all shows them.")
    screen.paragraph(styled(repair_text.verdict(result), "bold"))
    yield screen.take()
