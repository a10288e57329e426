"""The rules' pages, for `explain` and for the manual."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from onnxdoctor.core.rule import Rule
from onnxdoctor.report.view import View

INDEX_INTRODUCTION = """\
# Rules

Generated from the rules' own files by `make docs`. `onnxdoctor explain RULE` prints the same pages.
Every rule is on by default; see [configuration](../configuration.md) to choose among them.
"""


def page(rule: Rule) -> str:
    fix = f"{rule.fix_kind} fix" if rule.fix_kind else "no fix"
    fix = "cured by `repair`" if callable(rule.cure) else fix
    return f"# {rule.name}\n\n{rule.severity} · family `{rule.family}` · {fix}\n\n{rule.page}\n"


def index(rules: Iterable[Rule]) -> Iterator[str]:
    yield INDEX_INTRODUCTION
    for family, members in groupby(rules, key=lambda rule: rule.family):
        yield f"\n## {family}\n\n| Rule | Severity | Fix | Finds |\n|---|---|---|---|\n"
        for e in members:
            fix = e.fix_kind or ("repair" if callable(e.cure) else "")
            yield f"| [{e.name}]({e.name}.md) | {e.severity} | {fix} | {e.summary} |\n"


def markdown(rules: Sequence[Rule], view: View) -> Iterator[str]:
    return index(rules) if view.brief else map(page, rules)


def concise(rules: Sequence[Rule], _view: View) -> Iterator[str]:
    return (f"{rule.name}: {rule.severity}: {rule.summary}\n" for rule in rules)
