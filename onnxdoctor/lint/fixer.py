"""Applies fixes one rule at a time, and keeps each only if a fresh check bears it out."""

from __future__ import annotations

from dataclasses import replace

from onnxdoctor.diagnostics import Diagnostic, Severity
from onnxdoctor.inference.analysis import analyse
from onnxdoctor.lint import engine, registry
from onnxdoctor.lint.rule import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.settings import Settings

MAX_ROUNDS = 100


def fix(model: Model, settings: Settings, *, unsafe: bool) -> tuple[Model, list[Diagnostic]]:
    """The repaired model, and what was repaired. `model` stays as it is."""
    # A pinned size is a question about one use of the model, and must not be written into it.
    settings = replace(settings, dims={}, input_shapes={}, weights=False, target=None)
    fixed: list[Diagnostic] = []
    refused: set[str] = set()
    for _ in range(MAX_ROUNDS):
        draft = Subject(analyse(model.copy()), settings)
        chosen = _next_batch(engine.find(draft), refused, unsafe=unsafe)
        if not chosen:
            break
        name, before, described = chosen[0].rule, _errors(draft), engine.diagnose(chosen, settings)
        rule = registry.entry(name).rule
        assert rule.fix is not None
        rule.fix(draft, chosen)
        result = Subject(analyse(draft.model.reindexed()), settings)
        left = {(f.message, f.location) for f in engine.find(result) if f.rule == name}
        # Mending an error can uncover the next one. Mending anything less must not.
        harmless = rule.severity is Severity.ERROR or _errors(result) <= before
        if harmless and any((d.message, d.location) not in left for d in described):
            model = result.model
            fixed += described
        else:
            refused.add(name)
    return model, fixed


def _next_batch(findings: list[Finding], refused: set[str], *, unsafe: bool) -> list[Finding]:
    """Errors go first, since what looks dead or unused may be so only because of one."""
    batches: dict[str, list[Finding]] = {}
    for finding in findings:
        rule = registry.entry(finding.rule).rule
        if (
            rule.fix
            and finding.detail is not None
            and (rule.safe or unsafe)
            and finding.rule not in refused
        ):
            batches.setdefault(finding.rule, []).append(finding)
    name = min(
        batches, key=lambda n: registry.entry(n).rule.severity is not Severity.ERROR, default=""
    )
    return batches.get(name, [])


def _errors(subject: Subject) -> int:
    """Under every rule, whichever the user has selected."""
    findings = engine.find(Subject(subject.analysis, Settings()))
    return sum(registry.entry(finding.rule).rule.severity is Severity.ERROR for finding in findings)
