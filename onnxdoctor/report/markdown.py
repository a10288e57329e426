"""A page for a job summary or a comment on a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from onnxdoctor.diagnostics import Diagnostic
from onnxdoctor.report.text import Tally, grouped, interface, place, printable
from onnxdoctor.results import CheckResult, InferResult, ModelResult

# What starts markup, an entity, an emoji, a mention or a link that nobody wrote.
_ACTIVE = re.compile(r"[\\`*_<>&~$@]|(?<=\])\(|:(?=\S)|(?<=www)\.")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def render(results: Iterable[ModelResult], command: str) -> Iterator[str]:
    tally, sections = Tally(), []
    for result in results:
        tally.add(result)
        if parts := list(_parts(result)):
            sections += [f"### {code(result.path)}: {result.status}", *parts]
    overview = [_table(*table) for table in tally.tables()] if tally.needs_overview else []
    summary = " ".join(tally.sentences())
    yield "\n\n".join([f"## onnxdoctor {command}", summary, *overview, *sections]) + "\n"


def _parts(result: ModelResult) -> Iterator[str]:
    if ends := [(role, _cell(code(n)), _cell(code(t))) for role, n, t in interface(result)]:
        yield _table(("", "name", "type"), ends)
    if isinstance(result, InferResult) and result.constraints:
        yield f"It needs {', '.join(code(c.expr) for c in result.constraints)}."
    if isinstance(result, CheckResult) and result.fixed:
        verb = "Fixed" if result.diff is None else "Would fix"
        yield "\n".join(f"- {verb} `{d.rule}`: {prose(d.message)}" for d in result.fixed)
    if result.diagnostics:
        rows_of_findings = [_row(first, others) for first, *others in grouped(result.diagnostics)]
        yield _table(("severity", "rule", "where", "finding"), rows_of_findings)


def _row(diagnostic: Diagnostic, others: Sequence[Diagnostic]) -> tuple[str, ...]:
    more = f" (and {len(others):,} more like it)" if others else ""
    lines = [prose(diagnostic.message) + more]
    lines += [f"note: {prose(note.message)}" for note in diagnostic.related]
    lines += [f"help: {prose(diagnostic.help)}"] if diagnostic.help else []
    where = prose(place("", diagnostic.location))
    return diagnostic.severity, f"`{diagnostic.rule}`", _cell(where), _cell("<br>".join(lines))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(text: str) -> str:
    """A table is split at `|` before anything else is read, even inside code."""
    return text.replace("|", "\\|")


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text or not text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def prose(text: str) -> str:
    """A message, with the names in backticks as code and nothing else active."""
    parts = re.split(r"`([^`]+)`(?!`)", printable(text))
    return "".join(code(part) if i % 2 else _escaped(part) for i, part in enumerate(parts))


def _escaped(text: str) -> str:
    return _ACTIVE.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), text)
