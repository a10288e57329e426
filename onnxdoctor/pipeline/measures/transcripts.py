"""Two models that transcribe or translate."""

import re
from collections.abc import Sequence

from onnxdoctor.pipeline.measures.tally import Asked, Tally


def compare_texts(first: Asked, second: Asked, tally: Tally) -> None:
    a, b = first.answer(), second.answer()
    ours, theirs = ((answer.text or "").strip() for answer in (a, b))
    tally.add_answers(a, b, is_same=ours == theirs)
    right = _words(ours)
    tally.add("word_error_rate", edits_between(right, _words(theirs)), max(len(right), 1))


def _words(text: str) -> list[str]:
    """Without case and punctuation, as transcripts are usually scored."""
    return re.findall(r"\w+(?:'\w+)*", text.casefold())


def edits_between(right: Sequence[str], other: Sequence[str]) -> int:
    """The fewest words that must be put in, left out or replaced."""
    row: list[int] = [*range(len(other) + 1)]
    for count, word in enumerate(right, 1):
        above, row = row, [count]
        for at, candidate in enumerate(other):
            row.append(min(above[at] + (word != candidate), above[at + 1] + 1, row[at] + 1))
    return row[-1]
