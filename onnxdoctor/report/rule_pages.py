"""The rules' pages, for `explain` and for the manual."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from onnxdoctor.lint.registry import Entry

INDEX_INTRODUCTION = """\
# Rules

Generated from the rules' own files by `make docs`. `onnxdoctor explain RULE` prints the same pages.
Every rule is on by default; see [configuration](../configuration.md) to choose among them.
"""


def fix_kind(entry: Entry) -> str | None:
    return None if entry.rule.fix is None else "safe" if entry.rule.safe else "unsafe"


def page(entry: Entry) -> str:
    fix = {None: "no fix", "safe": "safe fix", "unsafe": "unsafe fix"}[fix_kind(entry)]
    return (
        f"# {entry.name}\n\n{entry.rule.severity} · family `{entry.family}` · "
        f"{fix}\n\n{entry.page}\n"
    )


def to_json(entry: Entry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "family": entry.family,
        "severity": entry.rule.severity.value,
        "fix": fix_kind(entry),
        "summary": entry.summary,
        "page": entry.page,
    }


def index(entries: Iterable[Entry]) -> Iterator[str]:
    yield INDEX_INTRODUCTION
    for family, members in groupby(entries, key=lambda entry: entry.family):
        yield f"\n## {family}\n\n| Rule | Severity | Fix | Finds |\n|---|---|---|---|\n"
        for e in members:
            yield (
                f"| [{e.name}]({e.name}.md) | {e.rule.severity} | {fix_kind(e) or ''} | "
                f"{e.summary} |\n"
            )
