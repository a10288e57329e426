"""Finds the faults that a repair is about: by `check`, and by a run with its probes."""

from __future__ import annotations

from onnxdoctor.core.catalogue import is_selected
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.rule import Rule
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.target.target_fallback import TARGET_FALLBACK
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.repair.lab import Lab
from onnxdoctor.runtime import examination
from onnxdoctor.runtime.examination import Examination
from onnxdoctor.runtime.options import InputSource, Watch
from onnxdoctor.runtime.rules.runtime.generated_inputs import GENERATED_INPUTS
from onnxdoctor.runtime.rules.runtime.output_shape import OUTPUT_SHAPE

_FAMILIES = ("suspect", "probes", "runtime")
_HARMLESS = (TARGET_FALLBACK, GENERATED_INPUTS, OUTPUT_SHAPE)  # to the results


def is_error(finding: Finding, lab: Lab) -> bool:
    return engine.severity_of(finding.rule, lab.settings) is Severity.ERROR


def is_fault(finding: Finding, lab: Lab) -> bool:
    """Remarks on tidiness and portability are for `check --fix`."""
    rule = finding.rule
    is_warning = engine.severity_of(rule, lab.settings) is Severity.WARNING
    return is_error(finding, lab) or (is_warning and bool(rule.cure or rule.family in _FAMILIES))


def blocks(finding: Finding, lab: Lab) -> bool:
    """Whether a model that has it is not repaired. What was not checked is no pass."""
    is_unchecked = (
        bool(finding.unchecked) and not finding.target and finding.rule.family == "runtime"
    )
    return (
        is_unchecked
        or is_error(finding, lab)
        or (is_fault(finding, lab) and finding.rule not in _HARMLESS)
    )


def by_checking(lab: Lab, subject: Subject) -> list[Finding]:
    """Errors first."""
    found = [
        finding for finding in engine.find(subject) if is_fault(finding, lab) or finding.unchecked
    ]
    return sorted(found, key=lambda finding: not is_error(finding, lab))


def by_running(
    lab: Lab, subject: Subject, source: InputSource, watch: Watch, only_curable: bool
) -> Examination:
    """Raises CannotGenerateError."""
    settings = lab.settings
    if (pins := Pins.of(settings)) != Pins():
        subject = Subject(analyse(subject.model, pins), settings)

    def is_wanted(rule: Rule) -> bool:
        return is_selected(rule, settings) and (callable(rule.cure) or not only_curable)

    with lab.runner(subject.model) as runner:
        found = examination.examine(runner, subject, source, watch, is_wanted)
    wanted = (f for f in found.findings if is_selected(f.rule, settings) or found.outcome.failure)
    found.findings = [
        f
        for f in wanted
        if (is_fault(f, lab) or f.unchecked) and not engine.is_ignored_at_node(f, settings)
    ]
    return found
