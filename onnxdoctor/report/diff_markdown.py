"""`diff`'s report as a pull request comment. Text from a model stands only in code spans."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from onnxdoctor.diff.results import DiffResult, Level
from onnxdoctor.report import diff_text as words
from onnxdoctor.report import measures
from onnxdoctor.report.markup import code, diff_block, document, table
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import percent

MAX_LINES = 15  # of one level, and rows of one table
MAX_WIDTH = 300  # of a line; with MAX_LINES it keeps a comment within GitHub's limit

_SIGNS = words.SIGNS | {"changed": "!"}  # the ones that a diff block colours


def render(result: DiffResult, view: View) -> Iterator[str]:
    yield document(_blocks(result, view.fail_on, None if view.everything else MAX_LINES))


def _blocks(result: DiffResult, fail_on: Collection[str], limit: int | None) -> Iterator[str]:
    yield f"### {_code(words.title(result))}"
    yield f"**{words.verdict(result, fail_on)}**"
    for model in dict.fromkeys(result.models):
        if faults := model.diagnostics[:limit]:
            yield diff_block(
                _clipped(f"- {model.path}: {d.severity}[{d.rule}]: {d.message}") for d in faults
            )
    if task := result.task:
        yield table(measures.header(task), measures.rows(task))
        if changed := [[*map(_code, row)] for row in measures.changed_rows(task)][:limit]:
            yield table(measures.CHANGED, changed)
    if moved := words.cost_changes(result):
        yield f"Cost: {_code('; '.join(moved))}"
    if outputs := result.outputs:
        ranked = sorted(outputs.items(), key=lambda entry: words.urgency(entry[1]))
        rows = [(_code(n), *words.output_row(n, o)[1:], _code(o.reason)) for n, o in ranked[:limit]]
        yield table(("Output", "Result", "Abs. error", "Rel. error", "Cosine", "Note"), rows)
        yield from (_code(text) for entry in ranked[:3] for text in words.measures(*entry))
    if costs := result.sensitivity.costs:
        rows = [(_code(words.blamed(cost)), percent(cost.share)) for cost in costs[:limit]]
        yield table((words.costs_title(result.sensitivity).capitalize(), "Share"), rows)
    if first := result.divergence.first:
        yield f"First divergence: {_code(words.first_divergence(first))}"
    if result.passes:
        yield f"Cause: {_code(words.blame(result))}"
    if len(sources := result.divergence.sources) > 1:
        rows = [
            (_code(words.node(p.a)), percent(p.introduced), percent(p.inherited))
            for p in sources[:limit]
        ]
        yield table(("Error enters at", "Introduced", "Inherited"), rows)
    yield from (f"{label.capitalize()}: {_code(text)}" for label, text in words.evidence(result))
    yield from (f"Note: {_code(note)}" for note in result.notes)
    for level in Level:
        if changes := [change for change in result.changes if change.level is level]:
            folded = "" if level in words.COSMETIC else " open"
            yield f"<details{folded}><summary>{level.title()} ({len(changes):,})</summary>"
            yield diff_block(
                _clipped(f"{_SIGNS[kind]} {text}") for kind, text in words.lines(changes, limit)
            )
            yield "</details>"


def _clipped(text: str) -> str:
    text = printable(text)
    return text if len(text) <= MAX_WIDTH else text[:MAX_WIDTH] + "…"


def _code(text: str | None) -> str:
    return code(_clipped(text)) if text else ""
