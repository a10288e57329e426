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
from onnxdoctor.report.ci.findings import fingerprinted, full_text, repository_path
from onnxdoctor.report.json_report import dumps
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
MAX_RESULTS = 25_000  # GitHub refuses a run with more
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


def render(results: Iterable[ModelResult], _view: View) -> Iterator[str]:
    rules: dict[str, int] = {}
    found = [
        _result(result.path, diagnostic, fingerprint, rules.setdefault(diagnostic.rule, len(rules)))
        for result in results
        for diagnostic, fingerprint in fingerprinted(result)
    ]
    invocation: dict[str, Any] = {"executionSuccessful": INTERNAL_ERROR.name not in rules}
    if len(found) > MAX_RESULTS:
        said = f"{len(found) - MAX_RESULTS:,} findings are left out; --output-format json has all"
        invocation["toolExecutionNotifications"] = [{"level": "warning", "message": {"text": said}}]
        found = sorted(found, key=lambda r: [*_LEVELS.values()].index(r["level"]))[:MAX_RESULTS]
    driver = {"name": "onnxdoctor", "version": __version__, "rules": [*map(_rule, rules)]}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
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
        "fullDescription": {"text": _braced(description[:1000])},  # GitHub's limit
        "help": dict.fromkeys(("text", "markdown"), _braced(entry.page)),
        "defaultConfiguration": {"level": _LEVELS[entry.severity]},
        "properties": {"tags": [entry.family]},
    }


def _result(path: str, diagnostic: Diagnostic, fingerprint: str, index: int) -> dict[str, Any]:
    uri = quote(os.fsencode(repository_path(path)))
    related = [
        {"id": number, "message": _message(printable(note)), **_location(uri, at)}
        for number, (note, at, _) in enumerate(diagnostic.related, 1)
        if at is not None
    ]
    return {
        "ruleId": diagnostic.rule,
        "ruleIndex": index,
        "level": _LEVELS[diagnostic.severity],
        "message": _message(full_text(diagnostic)),
        "locations": [_location(uri, diagnostic.location)],
        **({"relatedLocations": related} if related else {}),
        # `primaryLocationLineHash` is GitHub's: its upload computes it, from the file's text.
        "partialFingerprints": {"onnxdoctor/v1": fingerprint},
        "fingerprints": {"onnxdoctor/v1": fingerprint},
    }


def _message(text: str) -> dict[str, str]:
    """Escapes a message, since SARIF reads `[words](target)` as a link and `{0}` as a slot."""
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": _braced(text)}


def _braced(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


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
