"""`diff`'s report as a pull request comment. Text from a model stands only in code spans."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from onnxdoctor.diff.results import DiffResult, Level
from onnxdoctor.report import diff_text as words
from onnxdoctor.report.text import printable

MAX_LINES = 15  # of one level, and rows of one table
MAX_WIDTH = 300  # of a line; with MAX_LINES it keeps a comment within GitHub's limit

_SIGNS = words.SIGNS | {"changed": "!"}  # the ones that a diff block colours


def render(result: DiffResult, fail_on: Collection[str], *, every: bool) -> Iterator[str]:
    blocks = _blocks(result, fail_on, None if every else MAX_LINES)
    yield "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _blocks(
    result: DiffResult, fail_on: Collection[str], limit: int | None
) -> Iterator[Iterable[str]]:
    yield [f"### {_code(words.title(result))}"]
    yield [f"**{words.verdict(result, fail_on)}**"]
    for model in dict.fromkeys(result.models):
        if faults := model.diagnostics[:limit]:
            yield _fenced(f"- {model.path}: {d.severity}[{d.rule}]: {d.message}" for d in faults)
    if outputs := result.outputs:
        ranked = sorted(outputs.items(), key=lambda e: (False, None, True).index(e[1].match))
        rows = [(*words.output_row(*entry), _cell(entry[1].reason)) for entry in ranked[:limit]]
        yield _table(("Output", "Result", "Abs. error", "Rel. error", "Cosine", "Note"), rows)
    if first := result.divergence.first:
        yield [f"First divergence: {_code(words.first_divergence(first))}"]
    if result.passes:
        yield [f"Cause: {_code(words.blame(result))}"]
    if len(sources := result.divergence.sources) > 1:
        rows = [
            (words.node(p.a), words.percent(p.introduced), words.percent(p.inherited))
            for p in sources[:limit]
        ]
        yield _table(("Error enters at", "Introduced", "Inherited"), rows)
    yield from ([f"Note: {_code(note)}"] for note in result.notes)
    for level in Level:
        if changes := [change for change in result.changes if change.level is level]:
            folded = "" if level in words.COSMETIC else " open"
            yield [f"<details{folded}><summary>{level.title()} ({len(changes):,})</summary>"]
            yield _fenced(f"{_SIGNS[kind]} {text}" for kind, text in words.lines(changes, limit))
            yield ["</details>"]


def _clipped(text: str) -> str:
    text = printable(text)
    return text if len(text) <= MAX_WIDTH else text[:MAX_WIDTH] + "…"


def _fenced(lines: Iterable[str]) -> list[str]:
    """Each line starts with a sign, so none can close the fence."""
    return ["```diff", *map(_clipped, lines), "```"]


def _code(text: str) -> str:
    text = _clipped(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" and text else f"{fence} {text} {fence}"


def _cell(text: str | None) -> str:
    return _code(re.sub(r"(\\*)\|", r"\1\1\\|", text)) if text else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """The first column holds names."""
    lines = [header, ["---"] * len(header), *([_cell(name), *rest] for name, *rest in rows)]
    return [f"| {' | '.join(cells)} |" for cells in lines]
