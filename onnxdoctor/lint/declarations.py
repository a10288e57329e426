"""The fixes that rewrite declared types."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.annotate import declare
from onnxdoctor.lint.rule import Subject
from onnxdoctor.model import editing
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph


def correct_declarations(subject: Subject, findings: Sequence[Finding]) -> None:
    by_graph: dict[Graph, set[str]] = {}
    for graph, name in (place for finding in findings for place in finding.detail.declarations):
        by_graph.setdefault(graph, set()).add(name)
    for graph, names in by_graph.items():
        editing.remove_annotations(graph, names)
        _redeclare(subject, graph, names)


def declare_outputs(subject: Subject, findings: Sequence[Finding]) -> None:
    _redeclare(subject, subject.model.main, {finding.detail for finding in findings})


def _redeclare(subject: Subject, graph: Graph, names: set[str]) -> None:
    analysis = subject.analysis.proven
    for role, declared in graph.declared():
        if declared.name not in names or (role == "input" and graph.owner is None):
            continue
        if graph.owner is not None:  # a subgraph need not declare anything
            declared.ClearField("type")
        elif value := analysis.value(graph, declared.name):
            declare(declared, analysis.fact(value))
