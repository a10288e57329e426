"""Runs a model, and never blames it for what may be the fault of generated inputs."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Related, Severity
from onnxdoctor.inference.dataflow import Influence, merged
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.inputs.contents import Content
from onnxdoctor.runtime.inputs.recipes import FALLBACKS, FLOAT_RANGES
from onnxdoctor.runtime.messages import Ending
from onnxdoctor.runtime.rules.runtime.generated_inputs import GENERATED_INPUTS
from onnxdoctor.runtime.runner import Outcome, Runner
from onnxdoctor.runtime.watch import failures, non_finite
from onnxdoctor.runtime.watch.origins import kinds_in
from onnxdoctor.support.log import log
from onnxdoctor.support.wording import quoted, series

_GIVE_REAL = "give real inputs with --inputs"


class Attempt(NamedTuple):
    inputs: Inputs
    outcome: Outcome
    findings: list[Finding]


def run(runner: Runner, subject: Subject, chooser: Chooser) -> Attempt:
    """The first run that ends well, or else the first of all."""
    inputs = chooser.first()
    log.info("running the model with %s", inputs.sizes.values or "its fixed sizes")
    outcome = runner.run(inputs.values)
    if outcome.failure is None:
        return Attempt(inputs, outcome, [])
    findings = failures.explain(
        outcome.failure, runner, inputs.values, subject, inputs.sizes.values
    )
    is_proven = any(
        f.is_failure and f.rule.severity is Severity.ERROR for f in subject.analysis.findings
    )
    if is_proven or outcome.failure.ending is Ending.REFUSED:  # no other inputs would do better
        return Attempt(inputs, outcome, findings)
    tried, has_failed = [], outcome.failure.ending is Ending.FAILED
    for other in chooser.others(inputs, FALLBACKS if has_failed else ()):
        log.info("the inputs may be to blame, so trying %s", other.against(inputs))
        again = runner.run(other.values)
        if again.failure is None:
            return Attempt(other, again, [_excused(finding, inputs, other) for finding in findings])
        if again.failure.ending is Ending.TIMEOUT:
            break
        tried.append(other.against(inputs))
    if has_failed:
        findings = [
            _doubted(f, "the run") if _may_be_fed_wrongly(f, subject, inputs) else f
            for f in findings
        ]
    return Attempt(inputs, outcome, _with_note(findings, inputs, tried))


def with_non_finite(runner: Runner, subject: Subject, chooser: Chooser, first: Attempt) -> Attempt:
    """Adds the findings for NaN and Inf, unless generated floats of another range avoid them."""
    inputs, outcome, earlier = first
    if not (findings := non_finite.find(runner, inputs.values, outcome.values)):
        return first
    tried, last = [], None
    fed = {finding: _fed_by(finding, subject, inputs) for finding in findings}
    ranges = FLOAT_RANGES if all(fed.values()) else ()
    for other in chooser.others(inputs, (inputs.recipe._replace(floats=span) for span in ranges)):
        log.info("the inputs may be to blame, so trying %s", other.against(inputs))
        again = runner.run(other.values)
        if again.failure is None and not any(map(kinds_in, again.values.values())):
            return Attempt(other, again, earlier + [_excused(f, inputs, other) for f in findings])
        tried.append(other.against(inputs))
        last = last or (other.values, again.values)
    # A node that meets the same operands whatever floats go in is not at fault through them.
    steady = {(f.at, f.message) for f in non_finite.find(runner, *last)} if last else set()
    is_float_only = {
        f: all(inputs.contents[i.input] in (Content.FLOATS, Content.POSITIVE) for i in fed[f])
        for f in findings
    }
    findings = [
        _doubted(f) if fed[f] and not (is_float_only[f] and (f.at, f.message) in steady) else f
        for f in findings
    ]
    return Attempt(inputs, outcome, earlier + _with_note(findings, inputs, tried))


def _fed_by(
    finding: Finding, subject: Subject, inputs: Inputs, *, but: Container[object] = ()
) -> set[Influence]:
    """The generated inputs that reach a finding's node, by their elements or by a size of ours.

    `but` leaves out the operands of those element types.
    """
    node = finding.at
    if not isinstance(node, Node) or not inputs.generated:
        return set()
    labels, free = subject.inner_influences, {axis.input for axis in subject.roles.axes}
    visits = (visit for visit in subject.analysis.visits() if visit.node is node)
    operands = (visit.scope.lookup(name) for visit in visits for name in node.reads)
    reaching = merged(
        labels.get(value, frozenset())
        for value in operands
        if value and getattr(value.fact, "dtype", "") not in but
    )
    return {
        i for i in reaching if i.input in inputs.generated and (i.by_elements or i.input in free)
    }


def _may_be_fed_wrongly(finding: Finding, subject: Subject, inputs: Inputs) -> bool:
    """Floats of a fixed size make no node fail, unless they decide a shape or become integers."""
    fed, free = _fed_by(finding, subject, inputs), {axis.input for axis in subject.roles.axes}
    can_decide = any(traits_of(other).sized_by_values for other in subject.model.operators)
    takes_integers = bool(_fed_by(finding, subject, inputs, but=dtypes.FLOATS))
    return bool(fed) and (can_decide or takes_integers or any(i.input in free for i in fed))


def _excused(finding: Finding, bad: Inputs, good: Inputs) -> Finding:
    changed = [f"{n} = {s}" for n, s in bad.sizes.values.items() if good.sizes.values.get(n) != s]
    first = f"on the first generated inputs{f' ({series(changed)})' if changed else ''}"
    note = Related(f"the model runs well with {good.against(bad)}, which is what is shown")
    return replace(
        finding,
        message=f"{first}, {finding.message}",
        help=f"if the model is meant to take such inputs, mend this node; if not, {_GIVE_REAL}",
        notes=(*finding.notes, note),
        rule=GENERATED_INPUTS,
    )


def _doubted(finding: Finding, unchecked: str | None = None) -> Finding:
    return replace(
        finding,
        message=f"on generated inputs, {finding.message}",
        help=f"{_GIVE_REAL}; if it goes wrong on those too, {finding.help}",
        rule=GENERATED_INPUTS,
        unchecked=unchecked,
    )


def _with_note(findings: list[Finding], inputs: Inputs, tried: list[str]) -> list[Finding]:
    if not inputs.generated:
        return findings
    said = f"{quoted(inputs.generated)} {'was' if len(inputs.generated) == 1 else 'were'} generated"
    said += f"; it goes wrong also with {'; with '.join(dict.fromkeys(tried))}" if tried else ""
    return [replace(finding, notes=(*finding.notes, Related(said))) for finding in findings]
