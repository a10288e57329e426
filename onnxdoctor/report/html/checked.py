"""What `check` adds to a model's part of the page."""

from __future__ import annotations

from onnxdoctor.core.results import CheckResult
from onnxdoctor.report.grouping import grouped
from onnxdoctor.report.html.content import Datum, Panel, figure, literal
from onnxdoctor.report.text import place

_VERDICT_TONES = {"yes": "good", "no": "error"}


def panels(result: CheckResult) -> list[Panel]:
    verdicts = [(literal(target), badge(result.verdict(target))) for target in result.targets]
    repairs = [
        (literal(first.rule), first.message, place("", first.location), figure(1 + len(others)))
        for first, *others in grouped(result.fixed)
    ]
    title = "Fixed" if result.diff is None else "Would fix"
    return [
        Panel("Will it run?", ("target", "verdict"), verdicts),
        Panel(title, ("rule", "finding", "where", "count"), repairs, is_wide=True),
        Panel("The changes", patch=result.diff or "", is_wide=True),
    ]


def badge(verdict: str) -> Datum:
    return Datum(verdict, _VERDICT_TONES.get(verdict, "warning" if verdict else ""))
