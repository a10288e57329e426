"""What the formats for CI services share."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator

from onnxdoctor.batch.paths import relative_path
from onnxdoctor.core.diagnostics import Diagnostic, FindingKey, place
from onnxdoctor.core.results import ModelResult
from onnxdoctor.support.text import printable


def repository_path(path: str) -> str:
    """Services want paths from the root of the checkout, whichever folder the job works in."""
    for variable in ("GITHUB_WORKSPACE", "CI_PROJECT_DIR"):
        root = os.environ.get(variable)
        if root and not (inside := relative_path(path, root)).startswith("../"):
            return inside
    return relative_path(path, os.curdir)


def fingerprinted(result: ModelResult) -> Iterator[tuple[Diagnostic, str]]:
    """Gives each finding a unique fingerprint, which stays the same while other nodes change."""
    path = repository_path(result.path) if result.diagnostics else ""
    seen: Counter[FindingKey] = Counter()
    for diagnostic in result.diagnostics:
        identity = diagnostic.identity
        seen[identity] += 1
        facts = json.dumps([path, *identity, seen[identity]])
        yield diagnostic, hashlib.sha256(facts.encode()).hexdigest()[:32]


def headline(diagnostic: Diagnostic) -> str:
    """A finding's place and message. A binary file has no line that a service could point at."""
    where = place("", diagnostic.location)
    return printable(f"{where}: {diagnostic.message}" if where else diagnostic.message)


def details(diagnostic: Diagnostic) -> list[str]:
    lines = [f"{o.role} `{o.value}`: {o.type}, from {o.made_by}" for o in diagnostic.operands]
    lines += [f"note: {note.message}" for note in diagnostic.related]
    lines += [f"help: {diagnostic.help}"] if diagnostic.help else []
    return [printable(line) for line in lines]


def full_text(diagnostic: Diagnostic) -> str:
    return "\n".join([headline(diagnostic), *details(diagnostic)])
