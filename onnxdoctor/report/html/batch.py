"""The tables that stand above the models of a batch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.results import ModelResult
from onnxdoctor.report.html.checked import badge
from onnxdoctor.report.html.content import Chapter, Datum, Panel, Row, figure, literal
from onnxdoctor.report.html.cost import COLUMNS, cost_cells, cost_in
from onnxdoctor.report.html.findings import standing
from onnxdoctor.report.tally import Tally
from onnxdoctor.support.wording import byte_size, series


def overview(
    results: Sequence[ModelResult], chapters: Sequence[Chapter], tally: Tally
) -> list[Panel]:
    costs = [*filter(None, map(cost_in, results))]
    columns = ("errors", "warnings", "nodes", "file size", *(COLUMNS if costs else ()))
    rows = [_row(*pair, with_cost=bool(costs)) for pair in zip(results, chapters, strict=True)]
    is_starred = any(cost.example_sizes for cost in costs)
    said = ["* At example sizes, which each model's cost states."] * is_starred
    header = ("model", "status", *columns, "rules")
    models = Panel("Models", header, rows, said, is_wide=True, is_whole=True)
    return [models, _by_rule(tally), _by_target(tally)]


def _row(result: ModelResult, chapter: Chapter, *, with_cost: bool) -> Row:
    levels, portrait = Counter(d.severity for d in result.diagnostics), result.portrait
    has_chapter = chapter.groups or not all(panel.is_empty for panel in chapter.panels)
    return (
        Datum(result.path, "code", link=chapter.anchor if has_chapter else None),
        standing(result),
        figure(levels[Severity.ERROR]),
        figure(levels[Severity.WARNING]),
        figure(portrait and portrait.nodes),
        figure(portrait and portrait.size, byte_size(portrait.size) if portrait else ""),
        *(cost_cells(cost_in(result)) if with_cost else ()),
        series(dict.fromkeys(d.rule for d in result.diagnostics), limit=3),
    )


def _by_rule(tally: Tally) -> Panel:
    levels, most = list(Severity), max(tally.affected.values(), default=1)
    ranked = sorted(tally.affected.most_common(), key=lambda entry: levels.index(entry[0][0]))
    rows = [
        (
            Datum(rule, "code", link=f"rule-{rule}"),
            Datum(level, level, -levels.index(level)),
            figure(models, share=models / most),
            figure(tally.findings[level, rule]),
        )
        for (level, rule), models in ranked
    ]
    return Panel("By rule", ("rule", "severity", "models", "findings"), rows, is_whole=True)


def _by_target(tally: Tally) -> Panel:
    targets = [*dict.fromkeys(target for row in tally.verdicts.values() for target in row)]
    rows = [
        (literal(path), *(badge(row.get(target, "")) for target in targets))
        for path, row in tally.verdicts.items()
    ]
    return Panel("Will it run?", ("model", *targets), rows)
