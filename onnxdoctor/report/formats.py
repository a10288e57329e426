"""The formats of each command. A format's module is imported only when chosen: rich takes 50 ms."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from onnxdoctor.report.view import View

# Each is a function from what the command gives, and a View, to the pieces of its report.
_BATCH = {
    "rich": "terminal.render",
    "concise": "concise.render",
    "json": "json_report.of_batch",
    "jsonl": "json_report.lines",
    "markdown": "markdown.render",
    "sarif": "sarif.render",
    "junit": "junit.render",
    "github": "github.render",
    "gitlab": "gitlab.render",
    "html": "html.models.render",
}
FORMATS = {
    "check": _BATCH,
    "infer": _BATCH | {"rich": "inferred.render"},
    "run": _BATCH | {"rich": "run.render"},
    "diff": {
        "rich": "diff_terminal.render",
        "concise": "diff_concise.render",
        "json": "json_report.of_diff",
        "markdown": "diff_markdown.render",
        "junit": "junit.of_diff",
        "html": "html.diff.render",
    },
    "reduce": {
        "rich": "reduced.render",
        "concise": "reduced.concise",
        "json": "json_report.of_reduction",
    },
    "repair": {
        "rich": "repaired.render",
        "concise": "repair_text.concise",
        "json": "json_report.of_repair",
        "markdown": "repair_text.markdown",
        "html": "html.repair.render",
    },
    "compare_torch": _BATCH | {"rich": "compared_torch.render", "html": "compared_torch.page"},
    "explain": {
        "rich": "explained.render",
        "concise": "rule_pages.concise",
        "json": "json_report.of_rules",
        "markdown": "rule_pages.markdown",
    },
}
STREAMED = ("jsonl",)  # each piece is whole, so an interrupted batch keeps what it finished
DRAWN = ("html",)  # they need `Settings.excerpts`


def render(subject: Any, form: str, view: View) -> Iterator[str]:
    module, _, function = FORMATS[view.command][form].rpartition(".")
    yield from getattr(import_module(f"onnxdoctor.report.{module}"), function)(subject, view)
