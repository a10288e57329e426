"""One JSON object a line for each model, written as soon as it is known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnxdoctor.report.json_report import SCHEMA_VERSION, dumps
from onnxdoctor.results import ModelResult


def render(results: Iterable[ModelResult], command: str) -> Iterator[str]:
    head = {"schema_version": SCHEMA_VERSION, "command": command}
    for result in results:
        yield dumps(head | result.to_json()) + "\n"
