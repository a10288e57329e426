"""`diff`'s report for a person at a terminal: within a screen, unless all is asked for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil, isfinite

from rich.text import Text

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.measures import TaskMeasures
from onnxdoctor.diff.results import DiffResult, Level, Sensitivity
from onnxdoctor.report import diff_text as words
from onnxdoctor.report import measures
from onnxdoctor.report.screen import Screen, abridged, styled
from onnxdoctor.report.terminal import show_diagnostics
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import percent, plural

MARGIN = 11  # the column of labels
MAX_LINES = 8  # of one level
MAX_LINES_BESIDE_SOURCES = 2
MAX_OUTPUTS = 6
MAX_SOURCES = 3
MAX_CHANGED = 5
MAX_COSTS, BAR = 4, 12
CHART_ROWS = 3
BARS = " ▁▂▃▄▅▆▇█"

_COLOURS = {"added": "green", "removed": "red", "changed": "yellow"}
_VERDICT_COLOURS = {True: "green", False: "red", None: "yellow"}


def render(result: DiffResult, view: View) -> Iterator[str]:
    screen, every = Screen(plain=view.plain), view.everything
    screen.paragraph(styled(words.title(result), "bold"))
    if result.task:
        _show_measures(screen, result.task, every=every)
    _show_changes(screen, result, every=every)
    moved = words.cost_changes(result)
    for number, text in enumerate(["; ".join(moved)] if moved and result.outputs else moved):
        _labelled(screen, "" if number else "cost", text)
    if result.outputs:
        if result.inputs:
            _labelled(screen, "inputs", words.fed(result.inputs))
        _show_outputs(screen, result.outputs, every=every, is_brief=bool(result.task))
    _show_divergence(screen, result, every=every)
    for label, text in words.evidence(result):
        _labelled(screen, label, text)
    for note in result.notes:
        _labelled(screen, "note", note)
    is_spoilt = result.sensitivity.costs and not result.ways and not result.outputs_agree
    if (
        is_spoilt
        and not result.is_of_source
        and result.coverage
        and not result.coverage.is_generated
    ):
        _labelled(screen, "help", "try `onnxdoctor repair`, with the first model as --reference")
    if any(model.diagnostics for model in result.models):
        screen.line()
        for model in dict.fromkeys(result.models):
            show_diagnostics(screen, model)
    screen.paragraph(styled(words.verdict(result, view.fail_on), "bold"))
    yield screen.take()


def _show_measures(screen: Screen, found: TaskMeasures, *, every: bool) -> None:
    screen.table(measures.header(found), measures.rows(found))
    rows = [[Text(printable(cell)) for cell in row] for row in measures.changed_rows(found)]
    if rows:
        screen.line()
        screen.table(measures.CHANGED, rows if every else abridged(rows, MAX_CHANGED))
    screen.line()


def _labelled(screen: Screen, label: str, text: str) -> None:
    screen.paragraph(text, Text(label.ljust(MARGIN), "bold"))


def _show_changes(screen: Screen, result: DiffResult, *, every: bool) -> None:
    crowded = len(result.divergence.sources) > 1 or bool(result.sensitivity.costs)
    limit = None if every else MAX_LINES_BESIDE_SOURCES if crowded else MAX_LINES
    for level in Level:
        changes = [change for change in result.changes if change.level is level]
        if level in words.COSMETIC and not every:
            if crowded:
                continue
            if len(changes) > (0 if result.outputs else MAX_LINES // 2):
                _labelled(screen, level, words.counts(changes))
                continue
        for number, line in enumerate(words.lines(changes, limit)):
            label = ("" if number else level).ljust(MARGIN)
            sign = (words.SIGNS[line.kind], _COLOURS[line.kind])
            screen.paragraph(line.text, Text.assemble((label, "bold"), sign, " "))


def _show_outputs(
    screen: Screen, outputs: dict[str, Comparison], *, every: bool, is_brief: bool
) -> None:
    """`is_brief` leaves out the figures that the task's measures have replaced."""
    short = outputs if every or len(outputs) <= MAX_OUTPUTS else words.folded_outputs(outputs)
    is_whole, outputs = len(short) == len(outputs), short
    ranked = sorted(outputs, key=lambda name: words.urgency(outputs[name]))
    shown = ranked if every else ranked[:MAX_OUTPUTS]
    rows: list[Sequence[str | Text]] = []
    for name in shown:
        _, verdict, *figures = words.output_row(name, outputs[name])
        rows.append((name, Text(verdict, _VERDICT_COLOURS[outputs[name].match]), *figures))
    title = "output" if is_whole else "output (worst of each)"
    screen.table((title, "result", "abs error", "rel error", "cosine"), rows, shorten=(0,))
    if len(shown) < len(ranked):
        more = plural(len(ranked) - len(shown), "more output" if is_whole else "more row")
        screen.line(f"  and {more} (--all lists them)")
    if is_brief and not every:
        for name in (name for name in shown[:1] if outputs[name].reason):
            screen.paragraph(f"`{name}`: {outputs[name].reason}", "  ", indent=4)
        return
    for name in shown:
        for text in (
            words.measures(name, outputs[name])
            if every or name == shown[0] or outputs[name].agreement
            else ()
        ):
            screen.paragraph(text, "  ", indent=4)
        if reason := outputs[name].reason:
            screen.paragraph(f"`{name}`: {reason}", "  ", indent=4)


def _show_divergence(screen: Screen, result: DiffResult, *, every: bool) -> None:
    first, sources, profile = result.divergence
    if first:
        _labelled(screen, "diverges", f"first at {words.first_divergence(first)}")
    if result.passes:
        _labelled(screen, "cause", words.blame(result))
    if result.sensitivity.costs:
        _show_costs(screen, result.sensitivity, every=every)
    elif len(sources) > 1:
        shown = sources if every else sources[:MAX_SOURCES]
        rows = [(words.node(p.a), percent(p.introduced), percent(p.inherited)) for p in shown]
        part = f" ({len(shown)} of {len(sources):,} places)" if len(shown) < len(sources) else ""
        screen.table((f"error enters at{part}", "introduced", "inherited"), rows, shorten=(0,))
    if len(profile) > 3 and any(0 < error < float("inf") for error in profile):
        for line in chart(profile, screen.width - MARGIN - 1):
            screen.line(line)


def _show_costs(screen: Screen, found: Sensitivity, *, every: bool) -> None:
    top = found.costs[0].share or 1
    rows = [
        (words.blamed(cost), percent(cost.share), BARS[-1] * round(BAR * cost.share / top))
        for cost in found.costs[: None if every else MAX_COSTS]
    ]
    screen.table((words.costs_title(found), "share", ""), rows, shorten=(0,))


def chart(errors: Sequence[float], width: int) -> Iterator[str]:
    """A column shows the largest error at its depth. One without bounds reaches the top."""
    width = min(width, 4 * len(errors))
    edges = [len(errors) * column / width for column in range(width + 1)]
    columns = [max(errors[int(edges[c]) : ceil(edges[c + 1])]) for c in range(width)]
    top = max(filter(isfinite, errors))
    steps = len(BARS) - 1
    heights = [ceil(min(error / top, 1) * CHART_ROWS * steps) for error in columns]
    for row in reversed(range(CHART_ROWS)):
        label = percent(top) if row == CHART_ROWS - 1 else ""
        bars = "".join(BARS[max(0, min(height - row * steps, steps))] for height in heights)
        yield f"{label:>{MARGIN - 2}} │{bars}"
    caption = " error by depth "
    yield f"{'0':>{MARGIN - 2}} └{caption:─^{max(width - 1, 0)}}→"
