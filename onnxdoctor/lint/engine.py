"""Runs the rules over an analysed model, and turns findings into diagnostics."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from onnxdoctor.core import catalogue
from onnxdoctor.core.catalogue import is_selected
from onnxdoctor.core.diagnostics import Diagnostic, Related, Severity
from onnxdoctor.core.results import ALWAYS_ON
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.settings import Settings
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding, internal_error
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.provenance import exported_from


def find(subject: Subject, *, inference_only: bool = False) -> list[Finding]:
    settings = subject.settings
    rules = [
        rule
        for rule in catalogue.rules("inference", "lint")
        if rule.check and (rule.with_infer or not inference_only) and is_selected(rule, settings)
    ]
    inferred = [f for f in subject.analysis.findings if is_selected(f.rule, settings)]
    return checked(subject, rules, subject.settings, inferred)


def suspicions(subject: Subject) -> list[Finding]:
    """What the family `suspect` finds, whatever is selected."""
    rules = catalogue.in_family("suspect")
    inferred = [f for f in subject.analysis.findings if f.rule in (*rules, *ALWAYS_ON)]
    return checked(subject, rules, subject.settings, inferred)


def checked(
    subject: object, rules: Iterable[Rule], settings: Settings, inferred: Iterable[Finding] = ()
) -> list[Finding]:
    """`subject` is whatever the checks of these rules take."""
    found = list(inferred)
    for rule in rules:
        if rule.check and (rule.needs is None or getattr(settings, rule.needs)):
            try:
                found += rule.check(subject)
            except OSError:
                raise
            except Exception:  # noqa: BLE001 - one bug must not cost the other findings
                found.append(internal_error(f"checking `{rule.name}`", traceback.format_exc()))
    return [finding for finding in found if not is_ignored_at_node(finding, settings)]


def is_ignored_at_node(finding: Finding, settings: Settings) -> bool:
    if not settings.per_node_ignores or finding.rule in ALWAYS_ON:
        return False
    names = {
        finding.value,
        *((finding.at.name, *finding.at.outputs) if isinstance(finding.at, Node) else ()),
    }
    return any(
        catalogue.closeness(finding.rule.name, rules)
        and (name == pattern or fnmatchcase(name, pattern))
        for pattern, rules in settings.per_node_ignores.items()
        for name in filter(None, names)
    )


def severity_of(finding: Finding, settings: Settings) -> Severity:
    rule = finding.rule
    chosen = settings.severity.get(rule.name) or settings.severity.get(rule.family)
    return chosen if chosen and rule not in ALWAYS_ON else finding.severity or rule.severity


def diagnose(findings: Iterable[Finding], settings: Settings) -> tuple[Diagnostic, ...]:
    """Errors first; then in the order of the model."""
    levels = list(Severity)
    pairs = ((finding, _diagnostic(finding, settings)) for finding in findings)
    ranked = sorted(pairs, key=lambda pair: (levels.index(pair[1].severity), [*_position(pair[0])]))
    return tuple(diagnostic for _, diagnostic in ranked)


def _position(finding: Finding) -> Iterator[int]:
    at = finding.at
    node = at.owner if isinstance(at, Graph) else at
    chain = []
    while node is not None:
        chain.append(node.index)
        node = node.graph.owner
    graph = at.graph if isinstance(at, Node) else at
    yield bool(graph and graph.root.is_function)
    yield from reversed(chain)


def _diagnostic(finding: Finding, settings: Settings) -> Diagnostic:
    rule = finding.rule
    source = exported_from(finding.at) if isinstance(finding.at, Node) else None
    return Diagnostic(
        rule.name,
        severity_of(finding, settings),
        finding.message,
        finding.location,
        finding.help,
        (*finding.notes, *([Related(source)] if source else [])),
        finding.operands,
        finding.fix_kind,
        finding.target,
        finding.unchecked,
    )
