"""Applies fixes one rule at a time, and keeps each only if a fresh check bears it out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from onnxdoctor.core.diagnostics import Diagnostic, Severity
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node

MAX_ROUNDS = 100


def fix(model: Model, settings: Settings, *, unsafe: bool) -> tuple[Model, list[Diagnostic]]:
    """The repaired model, and what was repaired. `model` stays as it is."""
    # A pinned size is a question about one use of the model, and must not be written into it.
    settings = replace(settings, dims={}, input_shapes={}, budget={}, targets=())
    fixed: list[Diagnostic] = []
    refused: set[Rule] = set()
    for _ in range(MAX_ROUNDS):
        draft = Subject(analyse(model.copy()), settings)
        chosen = _next_batch(engine.find(draft), refused, unsafe=unsafe)
        if not chosen:
            break
        rule, described = chosen[0].rule, engine.diagnose(chosen, settings)
        before = _everything(draft)
        warned = _warnings(before, but=rule)
        assert rule.fix is not None
        rule.fix(draft.model, chosen)
        result = Subject(analyse(draft.model.reindexed()), settings)
        left = {(f.message, f.location) for f in engine.find(result) if f.rule is rule}
        # Mending an error can uncover the next one. Mending anything less must not.
        after = _everything(result)
        harmless = rule.severity is Severity.ERROR or _errors(after) <= _errors(before)
        if rule.safe:  # it must hide nothing, but for what goes with a node that it removes
            names = {name for node in result.model.nodes for name in node.outputs}
            harmless &= not any(name in names for _, name in warned - _warnings(after, but=rule))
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
        kind = finding.fix_kind
        if kind and (kind == "safe" or unsafe) and finding.rule not in refused:
            batches.setdefault(finding.rule, []).append(finding)
    return min(batches.values(), key=lambda b: b[0].rule.severity is not Severity.ERROR, default=[])


def _everything(subject: Subject) -> list[Finding]:
    """Under every rule, whichever the user has selected."""
    return engine.find(Subject(subject.analysis, Settings(roles=subject.settings.roles)))


def _errors(findings: Iterable[Finding]) -> int:
    return sum(finding.rule.severity is Severity.ERROR for finding in findings)


def _warnings(findings: Iterable[Finding], *, but: Rule) -> set[tuple[Rule, str | None]]:
    """Those that no fix can mend, each with the first output of its node."""
    return {
        (f.rule, f.at.first_output)
        for f in findings
        if f.rule.severity is Severity.WARNING
        and f.rule is not but
        and not f.rule.fix
        and isinstance(f.at, Node)
    }
