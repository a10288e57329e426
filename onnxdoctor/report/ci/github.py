"""Annotations for GitHub Actions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnxdoctor.core.diagnostics import Diagnostic, Severity
from onnxdoctor.core.results import ModelResult
from onnxdoctor.report.ci.findings import full_text, repository_path
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(results: Iterable[ModelResult], _view: View) -> Iterator[str]:
    for result in results:
        yield "".join(_annotation(result.path, diagnostic) for diagnostic in result.diagnostics)


def _annotation(path: str, diagnostic: Diagnostic) -> str:
    file = printable(repository_path(path))
    title = f"onnxdoctor ({diagnostic.rule})"
    message = f"{file}: {full_text(diagnostic)}"  # the job's log shows nothing but the message
    return (
        f"::{_LEVELS[diagnostic.severity]} file={file.translate(_PROPERTY)},title={title}"
        f"::{message.translate(_MESSAGE)}\n"
    )
