"""Runs a model, and tries other generated inputs before it blames the model."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.inputs.recipes import FALLBACKS, USUAL
from onnxdoctor.runtime.rules.runtime.generated_inputs import GENERATED_INPUTS
from onnxdoctor.runtime.runner import Ending, Outcome, Runner
from onnxdoctor.runtime.watch import failures, non_finite
from onnxdoctor.runtime.watch.origins import kinds_in
from onnxdoctor.support.wording import quoted, series


class Trial(NamedTuple):
    inputs: Inputs
    outcome: Outcome
    findings: list[Finding]


def run(runner: Runner, subject: Subject, chooser: Chooser) -> Trial:
    """The first run that ends well, or else the first of all."""
    inputs = chooser.make(USUAL)
    outcome = runner.run(inputs.values)
    if outcome.failure is None:
        return Trial(inputs, outcome, [])
    findings = failures.explain(outcome.failure, runner, inputs.values, subject)
    tried = []
    for other in (
        chooser.others(inputs, FALLBACKS) if outcome.failure.ending is Ending.FAILED else ()
    ):
        again = runner.run(other.values)
        if again.failure is None:
            return Trial(other, again, [_excused(finding, inputs, other) for finding in findings])
        if again.failure.ending is Ending.TIMEOUT:
            break
        tried.append(other.recipe.description)
    if outcome.failure.ending is not Ending.REFUSED:
        findings = _with_note(findings, inputs, tried)
    return Trial(inputs, outcome, findings)


def with_non_finite(runner: Runner, chooser: Chooser, first: Trial) -> Trial:
    """Adds the findings for NaN and Inf, unless generated floats of one sign avoid them."""
    inputs, outcome, earlier = first
    if not (findings := non_finite.find(runner, inputs.values, outcome.values)):
        return first
    tried = []
    positive = inputs.recipe._replace(description="positive floats", positive=True)
    is_computed = all(isinstance(finding.at, Node) for finding in findings)
    for other in chooser.others(inputs, [positive] if is_computed else []):
        again = runner.run(other.values)
        if again.failure is None and not any(map(kinds_in, again.values.values())):
            return Trial(other, again, earlier + [_excused(f, inputs, other) for f in findings])
        tried.append(other.recipe.description)
    return Trial(inputs, outcome, earlier + _with_note(findings, inputs, tried))


def _excused(finding: Finding, bad: Inputs, good: Inputs) -> Finding:
    changed = [f"{n} = {s}" for n, s in bad.sizes.values.items() if good.sizes.values.get(n) != s]
    first = f"on the first generated inputs{f' ({series(changed)})' if changed else ''}"
    note = Related(f"the model runs well with {good.recipe.description}, which is what is shown")
    return replace(
        finding,
        message=f"{first}, {finding.message}",
        help="if the model is meant to take such inputs, mend this node; if not, give real ones "
        "with --inputs",
        notes=(*finding.notes, note),
        rule=GENERATED_INPUTS,
    )


def _with_note(findings: list[Finding], inputs: Inputs, tried: list[str]) -> list[Finding]:
    if not inputs.generated:
        return findings
    said = f"{quoted(inputs.generated)} {'was' if len(inputs.generated) == 1 else 'were'} generated"
    said += f"; it goes wrong also with {'; with '.join(tried)}" if tried else ""
    return [replace(finding, notes=(*finding.notes, Related(said))) for finding in findings]
