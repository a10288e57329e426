"""The findings that a zoo had when it adopted the gate.

The file is a stored format. Every later release must open version 1 as it is described in
docs/ci.md, so a change to it needs a new version and a reader for the old one.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from onnxdoctor.batch.paths import relative_path
from onnxdoctor.core import catalogue
from onnxdoctor.core.catalogue import is_selected
from onnxdoctor.core.diagnostics import Diagnostic, FindingKey, Related, Severity
from onnxdoctor.core.results import ALWAYS_ON, CheckResult, ModelResult
from onnxdoctor.core.rules.model.unreadable_model import UNREADABLE_MODEL
from onnxdoctor.core.settings import Settings
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.files import write_atomically

VERSION = 1
LOCK_TIMEOUT = 60  # seconds
_NEVER_KNOWN = {
    rule.name for rule in ALWAYS_ON if rule is not UNREADABLE_MODEL
}  # they are facts about one run, not a file


class Baseline:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._models: dict[str, Counter[FindingKey]] = {}
        self._checked: dict[str, Settings] = {}  # the models that this run took

    @staticmethod
    def read(file: Path) -> Baseline:
        baseline = Baseline(file)
        try:
            baseline._models = _parse(json.loads(file.read_bytes()), file)
        except OSError as error:
            raise DoctorError(f"cannot read the baseline `{file}`: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "it is nested too deep"
            raise DoctorError(f"`{file}` is not a baseline: {cause}") from None
        return baseline

    @staticmethod
    def to_update(file: Path) -> Baseline:
        """A file that holds anything else is refused, and so is never overwritten."""
        return Baseline.read(file) if file.is_file() and file.stat().st_size else Baseline(file)

    def _key(self, path: str) -> str:
        return relative_path(path, self.file.parent)

    def adopt(self, result: ModelResult, settings: Settings) -> ModelResult:
        """Records its findings, unless the work on it was cut short."""
        if not any(diagnostic.rule in _NEVER_KNOWN for diagnostic in result.diagnostics):
            key = self._key(result.path)
            self._models[key] = Counter(diagnostic.identity for diagnostic in result.diagnostics)
            self._checked[key] = settings
        return self.without_known(result)

    def without_known(self, result: ModelResult) -> ModelResult:
        if not result.diagnostics or not isinstance(result, CheckResult):
            return result
        known = self._models.get(self._key(result.path), Counter()).copy()
        left: list[Diagnostic] = []
        hidden = 0
        for diagnostic in result.diagnostics:
            known[diagnostic.identity] -= 1
            if known[diagnostic.identity] < 0 or diagnostic.rule in _NEVER_KNOWN:
                left.append(diagnostic)
            elif (
                diagnostic.rule == UNREADABLE_MODEL.name
            ):  # what was not checked must not read as ok
                notes = (*diagnostic.related, Related("the baseline has this, so it does not fail"))
                left.append(replace(diagnostic, severity=Severity.INFO, related=notes))
            else:
                hidden += 1
        return replace(result, diagnostics=tuple(left), baselined=hidden)

    def write(self) -> None:
        """What this run did not look for stays, and so does what other shards wrote meanwhile."""
        from filelock import SoftFileLock, Timeout

        lock = SoftFileLock(f"{self.file.resolve()}.lock", timeout=LOCK_TIMEOUT)
        try:
            with lock:
                latest = Baseline.to_update(self.file)
                for path, settings in self._checked.items():
                    old = latest._models.get(path, Counter()).items()
                    kept = Counter({key: n for key, n in old if not _is_sought(key.rule, settings)})
                    latest._models[path] = kept | self._models[path]
                latest._save()
        except Timeout:
            raise DoctorError(
                f"`{lock.lock_file}` is held; remove it if no run is at work"
            ) from None
        except OSError as error:
            raise DoctorError(f"cannot write `{self.file}`: {error.strerror}") from None

    def _save(self) -> None:
        """One finding a line, for the models whose files exist."""
        blocks = []
        for path, known in sorted(self._models.items()):
            if known and (path == "-" or os.path.lexists(self.file.parent / path)):
                lines = sorted(json.dumps(_entry(*pair)) for pair in known.items())
                findings = ",".join(f"\n      {line}" for line in lines)
                blocks.append(f"\n    {json.dumps(path)}: [{findings}\n    ]")
        text = f'{{\n  "baseline_version": {VERSION},\n  "models": {{{",".join(blocks)}\n  }}\n}}\n'
        write_atomically(self.file, [text.encode()])


def _is_sought(name: str, settings: Settings) -> bool:
    if name not in catalogue.families():  # it is from a later release
        return False
    rule = catalogue.named(name)
    option = "targets" if rule.family == "target" else rule.needs
    return is_selected(rule, settings) and (option is None or bool(getattr(settings, option)))


def _entry(identity: FindingKey, count: int) -> dict[str, Any]:
    given = {key: value for key, value in identity._asdict().items() if value is not None}
    return given | ({"count": count} if count > 1 else {})


def _parse(document: Any, file: Path) -> dict[str, Counter[FindingKey]]:
    version = document.get("baseline_version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError("it has no `baseline_version`")
    if version > VERSION:
        raise DoctorError(
            f"the baseline `{file}` is of version {version}, and this onnxdoctor reads up to "
            f"version {VERSION}; upgrade it"
        )
    models = document.get("models")
    if not isinstance(models, dict):
        raise ValueError("it has no table of `models`")
    return {path: _findings(path, entries) for path, entries in models.items()}


def _findings(path: str, entries: Any) -> Counter[FindingKey]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError(f"`{path}` has no list of findings")
    known: Counter[FindingKey] = Counter()
    for entry in entries:
        identity, count = (
            FindingKey._make(map(entry.get, FindingKey._fields)),
            entry.get("count", 1),
        )
        well_formed = all(isinstance(part, str | None) for part in identity) and identity.rule
        if not well_formed or type(count) is not int or count < 1:
            raise ValueError(f"a finding of `{path}` is malformed: {json.dumps(entry)[:200]}")
        known[identity] += count
    return known
