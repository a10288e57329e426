"""SARIF 2.1.0, with the parts that GitHub code scanning requires."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from onnxdoctor import __version__
from onnxdoctor.core import catalogue
from onnxdoctor.core.diagnostics import Diagnostic, Location, Severity
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
from onnxdoctor.report.ci import fingerprinted, full_text, repository_path
from onnxdoctor.report.json_report import dumps
from onnxdoctor.report.text import printable
from onnxdoctor.report.view import View

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


def render(results: Iterable[ModelResult], _view: View) -> Iterator[str]:
    rules: dict[str, int] = {}
    found = [
        _result(result.path, diagnostic, fingerprint, rules.setdefault(diagnostic.rule, len(rules)))
        for result in results
        for diagnostic, fingerprint in fingerprinted(result)
    ]
    driver = {"name": "onnxdoctor", "version": __version__, "rules": [*map(_rule, rules)]}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": INTERNAL_ERROR.name not in rules}],
        "results": found,
    }
    yield dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _rule(name: str) -> dict[str, Any]:
    entry = catalogue.named(name)
    description = " ".join(entry.page.partition("\n#")[0].split())
    return {
        "id": name,
        "name": name,
        "shortDescription": {"text": entry.summary},
        "fullDescription": {"text": description[:1024]},  # GitHub's limit
        "help": {"text": entry.page, "markdown": entry.page},
        "defaultConfiguration": {"level": _LEVELS[entry.severity]},
        "properties": {"tags": [entry.family]},
    }


def _result(path: str, diagnostic: Diagnostic, fingerprint: str, index: int) -> dict[str, Any]:
    uri = quote(os.fsencode(repository_path(path)))
    related = [
        {"id": number, "message": _message(printable(note)), **_location(uri, at)}
        for number, (note, at) in enumerate(diagnostic.related, 1)
        if at is not None
    ]
    return {
        "ruleId": diagnostic.rule,
        "ruleIndex": index,
        "level": _LEVELS[diagnostic.severity],
        "message": _message(full_text(diagnostic)),
        "locations": [_location(uri, diagnostic.location)],
        **({"relatedLocations": related} if related else {}),
        # GitHub reads this key alone. Without it, it would hash a "line" of a binary file.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "fingerprints": {"onnxdoctor/v1": fingerprint},
    }


def _message(text: str) -> dict[str, str]:
    """Even in plain text, `[words](target)` is a link."""
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}


def _location(uri: str, at: Location) -> dict[str, Any]:
    physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}}
    if at.op_type is not None:
        kind, name = "member", at.node or f"{at.op_type}#{at.node_index}"
    elif at.value:
        kind, name = "variable", at.value
    else:
        kind, name = "module", ""
    whole = printable("/".join(filter(None, (at.graph, name))) or "model")
    logical = {"name": printable(name) or whole, "fullyQualifiedName": whole, "kind": kind}
    return {"physicalLocation": physical, "logicalLocations": [logical]}
