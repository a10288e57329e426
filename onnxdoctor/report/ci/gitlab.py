"""GitLab's Code Quality report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.results import ModelResult
from onnxdoctor.report.ci.findings import fingerprinted, headline, repository_path
from onnxdoctor.report.json_report import dumps
from onnxdoctor.report.view import View

_LEVELS = {Severity.ERROR: "major", Severity.WARNING: "minor", Severity.INFO: "info"}


def render(results: Iterable[ModelResult], _view: View) -> Iterator[str]:
    issues = (
        {
            "check_name": diagnostic.rule,
            "description": headline(diagnostic),
            "severity": _LEVELS[diagnostic.severity],
            "fingerprint": fingerprint,
            "location": {"path": repository_path(result.path), "lines": {"begin": 1}},
        }
        for result in results
        for diagnostic, fingerprint in fingerprinted(result)
    )
    yield "[" + ",".join(f"\n{dumps(issue)}" for issue in issues) + "\n]\n"
