"""The answers to real samples, in words."""

from __future__ import annotations

from collections.abc import Iterator
from math import hypot

from onnxdoctor.core.answers import Answer, Answers, Box, Label
from onnxdoctor.support.wording import clipped, series

MAX_PROMPT = 200  # characters
LEAST_SHOWN = 0.005  # a lower score would read as 0%
SHOWN_ELEMENTS = 4


def title(answers: Answers) -> str:
    return f"{answers.task}, by {series(answers.files)}"


def sample_of(answer: Answer) -> str:
    return (
        answer.sample
        if answer.prompt is None
        else clipped(" ".join(answer.prompt.split()), MAX_PROMPT)
    )


def scored(found: Label | Box) -> str:
    """A score beyond 0 to 1 is a regression's, and no share."""
    return (
        f"{found.label} {found.score:.1%}"
        if 0 <= found.score <= 1
        else f"{found.label} {found.score:.4g}"
    )


def lines_of(answer: Answer) -> Iterator[str]:
    if answer.text is not None:
        yield from (
            answer.text.strip() + ("" if answer.finished is not False else " …")
        ).splitlines() or ["(no text)"]
    if answer.labels:
        best, *others = answer.labels
        yield from map(scored, (best, *(label for label in others if label.score >= LEAST_SHOWN)))
    if answer.boxes is not None:
        places = ("from {:.0f},{:.0f} to {:.0f},{:.0f}".format(*box.box) for box in answer.boxes)
        yield from [f"{scored(b)}, {at}" for b, at in zip(answer.boxes, places, strict=True)] or [
            "(no box)"
        ]
    if vector := answer.embedding:
        start = ", ".join(f"{number:.3g}" for number in vector[:SHOWN_ELEMENTS])
        more = ", …" if vector[SHOWN_ELEMENTS:] else ""
        yield f"[{start}{more}]: {len(vector):,} numbers, with a norm of {hypot(*vector):.3g}"


def in_one_line(answer: Answer) -> str:
    return (" " if answer.text is not None else "; ").join(lines_of(answer))


def remarks(answers: Answers) -> Iterator[str]:
    yield from answers.notes
    if any(answer.finished is False for answer in answers.each):
        yield "… marks a text that --max-new-tokens, or the model's own limit, has ended"
