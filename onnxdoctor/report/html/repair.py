"""The page of `repair`."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.core.excerpts import Focus, Portrait
from onnxdoctor.repair.results import RepairResult, RepairStep
from onnxdoctor.report import repair_text as words
from onnxdoctor.report.html.content import Card, Chapter, Datum, Page, Pane, Panel, Row, Tile
from onnxdoctor.report.html.findings import facts, finding_groups, standing
from onnxdoctor.report.html.outputs import compared
from onnxdoctor.report.html.page import write
from onnxdoctor.report.html.run import probes
from onnxdoctor.report.html.sides import operator_changes
from onnxdoctor.report.view import View


def render(result: RepairResult, view: View) -> Iterator[str]:
    after = result.portrait
    before = after.earlier if after else None
    done, left = len(result.steps), len(result.diagnostics)
    header, rows = words.table(result)
    cells: list[Row] = [
        (label.replace("  ", "… "), *(Datum(text, "number") for text in texts))
        for label, *texts in rows
    ]
    said = [f"{label.capitalize()}: {text}" for label, text in words.remarks(result)]
    final = result.after or result.before
    checks = [
        compared("Outputs", (final and final.outputs) or {}),
        compared("Outputs on held-out samples", (final and final.held_out) or {}),
        probes(result.probes),
    ]
    moved = [operator_changes(before, after, ("before", "after"))] if before and after else []
    page = Page(
        result.path,
        [words.verdict(result)],
        tone := standing(result).style,
        [
            Tile(f"{done:,}", "repaired", "good" * bool(done)),
            Tile(f"{left:,}", "left", tone * bool(left)),
        ],
        facts(before or after),
        [Panel("Figures", header, cells, said), Panel("Candidates", *words.tried(result)), *moved],
        [
            Chapter([[_card(step, before, after)] for step in result.steps], title="What was done"),
            Chapter(finding_groups(result), title="What is left"),
            Chapter(panels=checks, title="The result"),
        ],
    )
    yield write(page, view)


def _card(step: RepairStep, before: Portrait | None, after: Portrait | None) -> Card:
    def pane(label: str, side: Portrait) -> Pane:
        own, other = (side.excerpts.get(Focus(step.nodes[:1], is_foreign=f)) for f in (False, True))
        return Pane(own or other, label)

    panes = [pane("Before", before), pane("After", after)] if before and after else []
    said = [(label, text) for label, text in words.facts(step) if text]
    return Card("repaired", "repaired", step.change, panes=panes, rule=step.rule, facts=said)
