"""The tables that sum up a batch: by model, by rule and by target."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.sections import (
    Cell,
    Section,
    Sentence,
    Table,
    Tone,
    badge,
    code,
    number,
    section,
)
from onnxdoctor.report.content.findings import standing
from onnxdoctor.report.content.tally import Tally
from onnxdoctor.report.document import Chapter
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import byte_size, series

MAX_ROWS = 20

_TARGET_TONES = {"yes": Tone.GOOD, "no": Tone.ERROR}


def row(
    result: ModelResult, chapter: Chapter, columns: Mapping[str, Cell], view: View
) -> dict[str, Cell]:
    """A model's cells by their headers. Only a page has room for more than the command's own."""
    link = None if chapter.is_empty else chapter.anchor
    cells = {"model": code(result.path)._replace(link=link), "status": standing(result)}
    if not view.is_page:
        return cells | {**columns}
    levels, portrait = Counter(found.severity for found in result.diagnostics), result.portrait
    rules = dict.fromkeys(found.rule for found in result.diagnostics)
    return cells | {
        "errors": number(levels[Severity.ERROR]),
        "warnings": number(levels[Severity.WARNING]),
        "nodes": number(portrait and portrait.nodes),
        "file size": number(portrait.size, byte_size(portrait.size)) if portrait else number(None),
        **columns,
        "rules": Cell(series(rules, limit=3)),
    }


def models(rows: Sequence[Mapping[str, Cell]], view: View) -> Section:
    header = [*dict.fromkeys(name for cells in sorted(rows, key=len)[::-1] for name in cells)]
    if not view.is_full and len(rows) > MAX_ROWS:  # a model that fails must not be left out
        rows = sorted(rows, key=lambda cells: -(cells["status"].order or 0))
    table = [[cells.get(name, number(None)) for name in header] for cells in rows]
    is_starred = any(cell.text.endswith("*") for cells in table for cell in cells[1:])
    star = Sentence("* At example sizes, which each model's cost states.") if is_starred else None
    return section("Models", Table(header, table, MAX_ROWS, has_long_names=True), star)


def by_rule(tally: Tally, view: View) -> Section:
    """The gravest rules come first, and of those the most widespread."""
    levels, most = list(Severity), max(tally.affected.values(), default=1)
    ranked = sorted(tally.affected.items(), key=lambda e: (levels.index(e[0][0]), -e[1], e[0][1]))
    rows = [
        (
            code(rule)._replace(link=f"rule-{rule}"),
            badge(level, Tone(level))._replace(order=-levels.index(level)),
            number(count, share=count / most if view.is_page else None),
            number(tally.findings[level, rule]),
        )
        for (level, rule), count in ranked
    ]
    unit = "files" if tally.wholes < tally.models else "models"
    return section("By rule", Table(("rule", "severity", unit, "findings"), rows, MAX_ROWS))


def by_target(tally: Tally, view: View) -> Section:
    """A single target is answered in the verdict, so only a page repeats it in a table."""
    targets = tally.target_names
    rows = [
        (code(path), *(_answer(verdicts.get(target, "")) for target in targets))
        for path, verdicts in tally.targets.items()
        if targets[1:] or view.is_page
    ]
    line = "{0}: will it run on " + ", on ".join(f"{t}? {{{n}}}" for n, t in enumerate(targets, 1))
    table = Table(("model", *targets), rows, MAX_ROWS, line, has_long_names=True)
    return section("Will it run?", table)


def _answer(verdict: str) -> Cell:
    return badge(verdict, _TARGET_TONES.get(verdict, Tone.WARNING)) if verdict else Cell("")
