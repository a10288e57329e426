"""A model's answers to real samples, and how those of two models compare."""

from __future__ import annotations

from collections.abc import Iterator
from math import hypot

from onnxdoctor.core.answers import Answer, Answers, Box, Label
from onnxdoctor.core.measures import MEASURES, Estimate, TaskMeasures, shown
from onnxdoctor.core.sections import (
    Cell,
    Entries,
    Entry,
    Kind,
    Outline,
    Row,
    Section,
    Sentence,
    Table,
    notes,
    number,
    section,
)
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import clipped, plural, series

MAX_ANSWERS = 20
MAX_CHANGED = 5
MAX_LABELS = 2  # of each sample, if a short report has several samples
MAX_PROMPT, MAX_ANSWER = 200, 300  # characters
LEAST_SHOWN = 0.005  # a lower score would read as 0%
SHOWN_ELEMENTS = 4  # of an embedding


def answers(found: Answers, path: str, view: View) -> Section:
    is_whole = view.is_full or view.form == "concise"
    each = found.each if is_whole else found.each[:MAX_ANSWERS]
    entries = [_entry(answer, is_short=not is_whole and len(each) > 1) for answer in each]
    said = notes(found.notes)
    if hidden := len(found.each) - len(each):
        said.insert(0, Sentence(f"… and {plural(hidden, 'more answer')}: --all shows them."))
    if any(answer.finished is False for answer in found.each):
        said += notes(["… marks a text that --max-new-tokens, or the model's own limit, has ended"])
    heading = f"Answers of `{path}`: {found.task}, by {series(found.files)}"
    return section(heading, Entries(("sample", "answer"), entries, is_essential=True), *said)


def _entry(answer: Answer, *, is_short: bool) -> Entry:
    prompt = answer.prompt
    sample = answer.sample if prompt is None else clipped(" ".join(prompt.split()), MAX_PROMPT)
    lines = [*_lines(answer)][: MAX_LABELS if is_short and answer.labels else None]
    outlines = []
    if picture := answer.thumbnail:
        sides = (picture.width, picture.height) * 2
        for box in answer.boxes or ():
            left, top, right, bottom = (100 * n / s for n, s in zip(box.box, sides, strict=True))
            outlines.append(Outline(_scored(box), left, top, right - left, bottom - top))
    return Entry(_verbatim(sample), [*map(_verbatim, lines)], picture, outlines)


def _verbatim(text: str) -> Cell:
    return Cell(text, Kind.VERBATIM)


def _scored(found: Label | Box) -> str:
    """A score outside 0 to 1 comes from a regression, so it is not written as a percentage."""
    return f"{found.label} {found.score:{'.1%' if 0 <= found.score <= 1 else '.4g'}}"


def _lines(answer: Answer) -> Iterator[str]:
    if answer.text is not None:
        text = answer.text.strip() + (" …" if answer.finished is False else "")
        yield from text.splitlines() or ["(no text)"]
    if answer.labels:
        best, *others = answer.labels
        yield from map(_scored, (best, *(label for label in others if label.score >= LEAST_SHOWN)))
    for box in answer.boxes or ():
        yield "{}, from {:.0f},{:.0f} to {:.0f},{:.0f}".format(_scored(box), *box.box)
    if answer.boxes == ():
        yield "(no box)"
    if vector := answer.embedding:
        start = ", ".join(f"{element:.3g}" for element in vector[:SHOWN_ELEMENTS])
        more = ", …" if vector[SHOWN_ELEMENTS:] else ""
        yield f"[{start}{more}]: {len(vector):,} numbers, with a norm of {hypot(*vector):.3g}"


def measures(found: TaskMeasures) -> Iterator[Section]:
    """The measures of the task, and then the answers that changed."""
    sides = zip("AB", found.perplexity or (), strict=False)
    rows = [_measure(f"perplexity of {side}", "perplexity", value) for side, value in sides]
    rows += (_measure(MEASURES[key].label, key, value) for key, value in found.measures.items())
    table = Table(("measure", "value", "95% interval"), rows, None, "{0}: {1}, from {2}")
    yield section(f"Answers: {found.task}, on {plural(found.samples, 'sample')}", table)
    changed = [[*map(_verbatim, (c.a.sample, _gist(c.a), _gist(c.b)))] for c in found.changed]
    yield section("Answers that changed", Table(("sample", "A", "B"), changed, MAX_CHANGED))


def _measure(label: str, key: str, found: Estimate) -> Row:
    interval = " to ".join(shown(key, end) for end in found.interval or ())
    return label, number(found.value, shown(key, found.value)), interval


def _gist(answer: Answer) -> str:
    """The answer in one line, with only its best label."""
    best = answer._replace(labels=answer.labels and answer.labels[:1])
    return clipped((" " if answer.text is not None else "; ").join(_lines(best)), MAX_ANSWER)
