"""Runs the rules over an analysed model, and turns findings into diagnostics."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from onnxdoctor.diagnostics import Diagnostic, Related, Severity
from onnxdoctor.lint import registry
from onnxdoctor.lint.rule import Subject
from onnxdoctor.model.findings import Finding, internal_error
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.provenance import exported_from
from onnxdoctor.results import ALWAYS_ON
from onnxdoctor.settings import Settings


def is_selected(rule: str, settings: Settings) -> bool:
    """The closest selector wins, and a later layer overrules an earlier one."""
    selected = True
    for layer in settings.selection:
        if layer.select is not None:
            selected = False
        on = registry.closeness(rule, (*(layer.select or ()), *layer.extend_select))
        off = registry.closeness(rule, layer.ignore)
        selected = on > off if on or off else selected
    return selected or rule in ALWAYS_ON


def find(subject: Subject, *, inference_only: bool = False) -> list[Finding]:
    settings = subject.settings
    found = [f for f in subject.analysis.findings if is_selected(f.rule, settings)]
    for name, _, rule, _ in registry.entries():
        if rule.check and is_selected(name, settings) and (rule.with_infer or not inference_only):
            try:
                found += (replace(finding, rule=name) for finding in rule.check(subject))
            except OSError:
                raise
            except Exception:  # noqa: BLE001 - one bug must not cost the other findings
                found.append(internal_error(f"checking `{name}`", traceback.format_exc()))
    return [finding for finding in found if not is_ignored_at_node(finding, settings)]


def is_ignored_at_node(finding: Finding, settings: Settings) -> bool:
    if not settings.per_node_ignores or finding.rule in ALWAYS_ON:
        return False
    names = {
        finding.value,
        *((finding.at.name, *finding.at.outputs) if isinstance(finding.at, Node) else ()),
    }
    return any(
        registry.closeness(finding.rule, rules) and (name == pattern or fnmatchcase(name, pattern))
        for pattern, rules in settings.per_node_ignores.items()
        for name in filter(None, names)
    )


def severity_of(rule: str, settings: Settings) -> Severity:
    entry = registry.entry(rule)
    chosen = settings.severity.get(rule) or settings.severity.get(entry.family)
    return chosen if chosen and rule not in ALWAYS_ON else entry.rule.severity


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
    rule = registry.entry(finding.rule).rule
    source = exported_from(finding.at) if isinstance(finding.at, Node) else None
    fixable = rule.fix is not None and finding.detail is not None
    return Diagnostic(
        finding.rule,
        severity_of(finding.rule, settings),
        finding.message,
        finding.location,
        finding.help,
        (*finding.notes, *([Related(source)] if source else [])),
        finding.operands,
        ("safe" if rule.safe else "unsafe") if fixable else None,
    )
