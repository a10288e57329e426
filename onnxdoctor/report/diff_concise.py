"""`diff`'s report with one line for each thing that it says."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from onnxdoctor.diff.results import DiffResult, Level
from onnxdoctor.report import diff_text as words
from onnxdoctor.report import measures
from onnxdoctor.report.text import one_line
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import percent


def render(result: DiffResult, view: View) -> Iterator[str]:
    return (printable(line) + "\n" for line in _lines(result, view.fail_on, every=view.everything))


def _lines(result: DiffResult, fail_on: Collection[str], *, every: bool) -> Iterator[str]:
    for model in dict.fromkeys(result.models):
        yield from (one_line(model.path, d) for d in model.diagnostics)
    yield from measures.lines(result.task) if result.task else ()
    for level in Level:
        changes = [change for change in result.changes if change.level is level]
        if changes and level in words.COSMETIC and not every:
            yield f"{level}: {words.counts(changes)}"
        else:
            yield from (f"{level}: {words.told(change)}" for change in changes)
    if moved := words.cost_changes(result):
        yield f"cost: {'; '.join(moved)}"
    for name, output in (result.outputs or {}).items():
        _, state, *figures = words.output_row(name, output)
        labelled = zip(("abs", "rel", "cosine"), figures, strict=True)
        details = [output.reason, *(f"{label} {text}" for label, text in labelled if text)]
        yield f"output `{name}`: {', '.join(filter(None, [state, *details]))}"
        yield from (f"output {text}" for text in words.measures(name, output))
    for cost in result.sensitivity.costs[: None if every else 3]:
        yield f"cost: {percent(cost.share)} at {words.blamed(cost)}"
    if first := result.divergence.first:
        yield f"first divergence: {words.first_divergence(first)}"
    for discrepancy in result.divergence.sources[: None if every else 3]:
        yield f"introduced: {percent(discrepancy.introduced)} at {words.node(discrepancy.a)}"
    if result.passes:
        yield f"cause: {words.blame(result)}"
    yield from (f"{label}: {text}" for label, text in words.evidence(result))
    yield from (f"note: {note}" for note in result.notes)
    yield words.verdict(result, fail_on)
