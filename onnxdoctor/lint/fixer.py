"""Applies fixes one rule at a time, and keeps each only if a fresh check bears it out."""

from __future__ import annotations

from dataclasses import replace

from onnxdoctor.core.diagnostics import Diagnostic, Severity
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model

MAX_ROUNDS = 100


def fix(model: Model, settings: Settings, *, unsafe: bool) -> tuple[Model, list[Diagnostic]]:
    """The repaired model, and what was repaired. `model` stays as it is."""
    # A pinned size is a question about one use of the model, and must not be written into it.
    settings = replace(settings, dims={}, input_shapes={}, weights=False, targets=())
    fixed: list[Diagnostic] = []
    refused: set[Rule] = set()
    for _ in range(MAX_ROUNDS):
        draft = Subject(analyse(model.copy()), settings)
        chosen = _next_batch(engine.find(draft), refused, unsafe=unsafe)
        if not chosen:
            break
        rule, before, described = chosen[0].rule, _errors(draft), engine.diagnose(chosen, settings)
        assert rule.fix is not None
        rule.fix(draft.model, chosen)
        result = Subject(analyse(draft.model.reindexed()), settings)
        left = {(f.message, f.location) for f in engine.find(result) if f.rule is rule}
        # Mending an error can uncover the next one. Mending anything less must not.
        harmless = rule.severity is Severity.ERROR or _errors(result) <= before
        if harmless and any((d.message, d.location) not in left for d in described):
            model = result.model
            fixed += described
        else:
            refused.add(rule)
    return model, fixed


def _next_batch(findings: list[Finding], refused: set[Rule], *, unsafe: bool) -> list[Finding]:
    """Errors go first, since what looks dead or unused may be so only because of one."""
    batches: dict[Rule, list[Finding]] = {}
    for finding in findings:
        rule = finding.rule
        if (
            rule.fix
            and finding.detail is not None
            and (rule.safe or unsafe)
            and rule not in refused
        ):
            batches.setdefault(finding.rule, []).append(finding)
    return min(batches.values(), key=lambda b: b[0].rule.severity is not Severity.ERROR, default=[])


def _errors(subject: Subject) -> int:
    """Under every rule, whichever the user has selected."""
    findings = engine.find(Subject(subject.analysis, Settings()))
    return sum(finding.rule.severity is Severity.ERROR for finding in findings)
