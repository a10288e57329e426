"""Finds the faults that `repair` must cure: with `check`, and with a run and its probes."""

from __future__ import annotations

from onnxdoctor.core.catalogue import is_selected
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.rule import Rule
from onnxdoctor.examination import examining
from onnxdoctor.examination.rules.probes.left_padding import LEFT_PADDING
from onnxdoctor.examination.rules.runtime.generated_inputs import GENERATED_INPUTS
from onnxdoctor.examination.rules.runtime.output_shape import OUTPUT_SHAPE
from onnxdoctor.examination.state import Examination, Setup
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.target.target_fallback import TARGET_FALLBACK
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.repair.workspace import Workspace
from onnxdoctor.runtime.options import InputSource, Watch

_FAMILIES = ("suspect", "probes", "runtime")
# These rules do not block a repair: a model that breaks only them still gives the right results.
_HARMLESS = (TARGET_FALLBACK, GENERATED_INPUTS, OUTPUT_SHAPE, LEFT_PADDING)


def is_error(finding: Finding, workspace: Workspace) -> bool:
    return engine.severity_of(finding, workspace.settings) is Severity.ERROR


def is_fault(finding: Finding, workspace: Workspace) -> bool:
    """Returns whether `repair` deals with a finding.

    Remarks on tidiness and portability are left to `check --fix`.
    """
    rule = finding.rule
    is_warning = engine.severity_of(finding, workspace.settings) is Severity.WARNING
    return is_error(finding, workspace) or (
        is_warning and bool(rule.cure or rule.family in _FAMILIES)
    )


def blocks(finding: Finding, workspace: Workspace) -> bool:
    """Returns whether a model with this finding counts as not repaired.

    A runtime check that could not be carried out blocks too, since it is no pass.
    """
    is_unchecked = (
        bool(finding.unchecked) and not finding.target and finding.rule.family == "runtime"
    )
    return (
        is_unchecked
        or is_error(finding, workspace)
        or (is_fault(finding, workspace) and finding.rule not in _HARMLESS)
    )


def by_checking(workspace: Workspace, subject: Subject) -> list[Finding]:
    """Returns the faults that `check` finds and what it could not check, with the errors first."""
    found = [
        finding
        for finding in engine.find(subject)
        if is_fault(finding, workspace) or finding.unchecked
    ]
    return sorted(found, key=lambda finding: not is_error(finding, workspace))


def by_running(
    workspace: Workspace, subject: Subject, source: InputSource, watch: Watch, only_curable: bool
) -> Examination:
    """Runs the model and its probes, keeping only the faults and what could not be checked.

    Raises CannotGenerateError.
    """
    settings = workspace.settings
    if (pins := Pins.of(settings)) != Pins():
        subject = Subject(analyse(subject.model, pins), settings)

    def is_wanted(rule: Rule) -> bool:
        return is_selected(rule, settings) and (callable(rule.cure) or not only_curable)

    with workspace.runner(subject.model) as runner:
        found = examining.examine(Setup(runner, subject, watch, is_wanted), source)
    wanted = (f for f in found.findings if is_selected(f.rule, settings) or found.outcome.failure)
    found.findings = [
        f
        for f in wanted
        if (is_fault(f, workspace) or f.unchecked) and not engine.is_ignored_at_node(f, settings)
    ]
    return found
