"""The page of `diff`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from onnxdoctor.core.measures import TaskMeasures
from onnxdoctor.diff.foci import foci
from onnxdoctor.diff.results import Change, DiffResult, Discrepancy, Divergence, Level, Sensitivity
from onnxdoctor.report import diff_text as words
from onnxdoctor.report import measures
from onnxdoctor.report.grouping import MAX_ALIKE
from onnxdoctor.report.html.charts import error_chart
from onnxdoctor.report.html.content import (
    Card,
    Chapter,
    Datum,
    Page,
    Pane,
    Panel,
    Tile,
    figure,
    literal,
)
from onnxdoctor.report.html.findings import finding_groups, pane
from onnxdoctor.report.html.outputs import compared
from onnxdoctor.report.html.page import write
from onnxdoctor.report.html.sides import side_by_side
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import percent

# The chart marks this many places, if they introduce this share of the error that the worst does.
MAX_MARKED, MARKED_SHARE = 5, 0.25


def render(result: DiffResult, view: View) -> Iterator[str]:
    is_sound = result.compared and all(model.ok for model in result.models)
    differs = any(c.level not in words.COSMETIC for c in result.changes) or (
        result.outputs is not None and not result.outputs_agree
    )
    fails = not is_sound or result.failures(view.fail_on)
    fed = [f"Inputs: {words.fed(result.inputs)}"] if result.inputs else []
    cause = [f"Cause: {words.blame(result)}"] if result.passes else []
    overview = [
        *(_measures(result.task) if result.task else ()),
        compared(
            "Outputs" if result.outputs else "Notes",
            result.outputs or {},
            [*cause, *fed, *(": ".join(said) for said in words.evidence(result)), *result.notes],
        ),
        _along(result.divergence),
        _sensitivity(result.sensitivity),
        _sources(result.divergence),
        *side_by_side(result),
    ]
    page = Page(
        words.title(result),
        [words.verdict(result, view.fail_on)],
        "error" if fails else "warning" if differs else "good",
        _tiles(result),
        overview=overview,
        chapters=[
            Chapter([*_findings(result)], title="Findings"),
            Chapter([*_changes(result)], title="Changes"),
        ],
    )
    yield write(page, view)


def _measures(found: TaskMeasures) -> list[Panel]:
    changed = [[Datum(cell, "verbatim") for cell in row] for row in measures.changed_rows(found)]
    return [
        Panel("Answers", measures.header(found), [*measures.rows(found)]),
        Panel("Answers that changed", measures.CHANGED, changed),
    ]


def _tiles(result: DiffResult) -> list[Tile]:
    kinds = Counter[str](
        change.kind for change in result.changes if change.level not in words.COSMETIC
    )
    shown = words.SIGNS if result.compared and not (result.ways or result.is_of_source) else ()
    tiles = [Tile(f"{kinds[kind]:,}", kind, kind if kinds[kind] else "") for kind in shown]
    if errors := [o.error for o in (result.outputs or {}).values() if o.is_measured]:
        tone = "good" if result.outputs_agree else "error"
        tiles.append(Tile(percent(max(errors)), "largest error", tone))
    return tiles


def _panes(result: DiffResult, found: Change | Discrepancy) -> list[Pane]:
    labels = result.ways or [model.path for model in result.models]
    sides = zip("AB", labels, result.models, foci(found), strict=True)
    return [pane(m, focus, f"{side} · {label}") for side, label, m, focus in sides]


def _findings(result: DiffResult) -> Iterator[list[Card]]:
    if first := result.divergence.first:
        message = f"the results first part at {words.first_divergence(first)}"
        tone = "warning" if result.outputs_agree else "error"
        yield [Card("divergence", tone, message, panes=_panes(result, first))]
    for model in dict.fromkeys(result.models):
        yield from finding_groups(model, model.path)


def _changes(result: DiffResult) -> Iterator[list[Card]]:
    """A repeated edit is one group."""

    def card(change: Change) -> Card:
        panes = () if change.level in words.COSMETIC else _panes(result, change)
        return Card(change.level, change.kind, words.told(change), panes=panes)

    for level in Level:
        for group in words.by_edit(change for change in result.changes if change.level is level):
            is_apart = len(group) <= MAX_ALIKE or level is Level.INTERFACE
            yield from ([card(change)] for change in group) if is_apart else [[*map(card, group)]]


def _along(divergence: Divergence) -> Panel:
    errors, named = divergence.profile, {}
    gravest = divergence.sources[:MAX_MARKED]
    least = max((min(place.introduced or 0, 1) for place in gravest), default=0) * MARKED_SHARE
    for place in gravest:
        # The profile has no names, but it has the very same number.
        if (place.introduced or 0) >= least and place.error in errors:
            named[errors.index(place.error)] = words.node(place.a).replace("`", "")
    return Panel("Error along the graph", chart=error_chart(errors, named), is_wide=True)


def _sensitivity(found: Sensitivity) -> Panel:
    top = max((cost.share for cost in found.costs), default=0) or 1
    rows = [
        (
            words.node(cost.location),
            literal(cost.module or ""),
            figure(cost.share, percent(cost.share), cost.share / top),
        )
        for cost in found.costs
    ]
    return Panel(f"Sensitivity: {words.costs_title(found)}", ("node", "module", "share"), rows)


def _sources(divergence: Divergence) -> Panel:
    top = max((min(place.introduced or 0, 1) for place in divergence.sources), default=0) or 1
    rows = [
        (
            words.node(place.a),
            figure(place.introduced, percent(place.introduced), (place.introduced or 0) / top),
            figure(place.inherited, percent(place.inherited)),
        )
        for place in divergence.sources
    ]
    return Panel("Where error enters", ("node", "introduced", "inherited"), rows)
