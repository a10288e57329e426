"""What `explain` prints."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from rich.text import Text

from onnxdoctor.lint.registry import Entry
from onnxdoctor.report import json_report, rule_pages
from onnxdoctor.report.screen import Screen, styled


def render(entries: Sequence[Entry], form: str, *, single: bool, plain: bool) -> str:
    if form == "json":
        rules = [rule_pages.to_json(entry) for entry in entries]
        head = {"schema_version": json_report.SCHEMA_VERSION, "command": "explain"}
        return json_report.dumps(head | {"rules": rules}) + "\n"
    if form == "markdown":
        return rule_pages.page(entries[0]) if single else "".join(rule_pages.index(entries))
    if form == "concise":
        return "".join(f"{e.name}: {e.rule.severity}: {e.summary}\n" for e in entries)
    screen = Screen(plain=plain)
    if single:
        _show_page(screen, rule_pages.page(entries[0]))
        return screen.take()
    for family, members in groupby(entries, key=lambda entry: entry.family):
        screen.line(Text(family, "bold"))
        for entry in members:
            lead = Text.assemble((f"  {entry.name:<24}", "cyan"), f"{entry.rule.severity:<9}")
            screen.paragraph(entry.summary, lead)
        screen.line()
    screen.paragraph("`onnxdoctor explain RULE` prints a rule's page.")
    return screen.take()


def _show_page(screen: Screen, page: str) -> None:
    """Examples are left unwrapped, so that they can be copied."""
    for index, part in enumerate(page.split("```")):
        if index % 2:
            header, *lines = part.splitlines()
            options = header.partition(" ")[2]
            for line in [*lines, *([f"# shown by: {options}"] if options else [])]:
                screen.line(Text(f"    {line}", "green"))
            screen.line()
            continue
        for paragraph in filter(None, part.strip().split("\n\n")):
            heading = paragraph.startswith("#")
            for item in paragraph.lstrip("# ").replace("\n- ", "\0- ").split("\0"):
                screen.paragraph(styled(" ".join(item.split()), "bold" if heading else ""))
            screen.line()
