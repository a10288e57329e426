"""The formats of each command. A format's module is imported only when chosen: rich takes 50 ms."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from onnxdoctor.report.view import View

# Each format is a function from a command's result and a View to the pieces of its output.
# The formats for people all draw the report that `content/` describes.
_READABLE = "readable.render"
_BATCH = {
    "rich": _READABLE,
    "concise": _READABLE,
    "json": "json_report.of_batch",
    "jsonl": "json_report.lines",
    "markdown": _READABLE,
    "sarif": "ci.sarif.render",
    "junit": "ci.junit.render",
    "github": "ci.github.render",
    "gitlab": "ci.gitlab.render",
    "html": _READABLE,
}
FORMATS = {
    "check": _BATCH,
    "infer": _BATCH,
    "run": _BATCH,
    "compare_torch": _BATCH,
    "diff": {
        "rich": _READABLE,
        "concise": _READABLE,
        "json": "json_report.of_diff",
        "markdown": _READABLE,
        "junit": "ci.junit.of_diff",
        "html": _READABLE,
    },
    "reduce": {
        "rich": _READABLE,
        "concise": _READABLE,
        "json": "json_report.of_reduction",
        "markdown": _READABLE,
    },
    "repair": {
        "rich": _READABLE,
        "concise": _READABLE,
        "json": "json_report.of_repair",
        "markdown": _READABLE,
        "html": _READABLE,
    },
    "explain": {
        "rich": "terminal.rules.render",
        "concise": "rule_pages.concise",
        "json": "json_report.of_rules",
        "markdown": "rule_pages.markdown",
    },
}
STREAMED = ("jsonl",)  # each piece is whole, so an interrupted batch keeps what it finished
DRAWN = ("html",)  # these formats draw graphs, so they need `Settings.excerpts`


def render(subject: Any, form: str, view: View) -> Iterator[str]:
    module, _, name = FORMATS[view.command][form].rpartition(".")
    function = getattr(import_module(f"onnxdoctor.report.{module}"), name)
    yield from function(subject, view._replace(form=form))
