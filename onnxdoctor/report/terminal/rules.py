"""What `explain` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from onnxdoctor.core.rule import Rule
from onnxdoctor.report import rule_pages
from onnxdoctor.report.terminal.screen import Screen, styled
from onnxdoctor.report.view import View


def render(rules: Sequence[Rule], view: View) -> Iterator[str]:
    screen = Screen(plain=view.plain)
    if view.brief:
        _show_list(screen, rules)
    else:
        _show_page(screen, rule_pages.page(rules[0]))
    yield screen.take()


def _show_list(screen: Screen, rules: Sequence[Rule]) -> None:
    for family, members in groupby(rules, key=lambda rule: rule.family):
        screen.line(Text(family, "bold"))
        for rule in members:
            lead = Text.assemble((f"  {rule.name:<24}", "cyan"), f"{rule.severity:<9}")
            screen.paragraph(rule.summary, lead)
        screen.line()
    screen.paragraph("`onnxdoctor explain RULE` prints a rule's page.")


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
