"""The measures of a task, and the answers that changed, in words."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.core.answers import Answer
from onnxdoctor.core.measures import MEASURES, Estimate, TaskMeasures, shown
from onnxdoctor.report import answers
from onnxdoctor.support.wording import clipped, plural

MAX_ANSWER = 300  # characters
CHANGED = ("changed", "A", "B")


def header(found: TaskMeasures) -> tuple[str, ...]:
    return f"{found.task}, on {plural(found.samples, 'sample')}", "", "95% interval"


def rows(found: TaskMeasures) -> Iterator[tuple[str, str, str]]:
    for side, estimate in zip("AB", found.perplexity or (), strict=False):
        yield f"perplexity of {side}", *_figures("perplexity", estimate)
    for key, estimate in found.measures.items():
        yield MEASURES[key].label, *_figures(key, estimate)


def _figures(key: str, found: Estimate) -> tuple[str, str]:
    return shown(key, found.value), " to ".join(shown(key, end) for end in found.interval or ())


def changed_rows(found: TaskMeasures) -> Iterator[tuple[str, str, str]]:
    for change in found.changed:
        yield change.a.sample, _brief(change.a), _brief(change.b)


def _brief(answer: Answer) -> str:
    best = answer._replace(labels=answer.labels and answer.labels[:1])
    return clipped(answers.in_one_line(best), MAX_ANSWER)


def lines(found: TaskMeasures) -> Iterator[str]:
    for label, value, interval in rows(found):
        yield f"{label}: {value} ({interval})" if interval else f"{label}: {value}"
