"""Runs a model, and never blames it for what may be the fault of generated inputs."""

import time
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from onnxdoctor.core.diagnostics import Related, Severity
from onnxdoctor.examination.judgement import failures, non_finite
from onnxdoctor.examination.rules.runtime.generated_inputs import GENERATED_INPUTS
from onnxdoctor.inference.dataflow import Influence, merged
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.runner import Outcome, Runner
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.inputs.contents import Content
from onnxdoctor.runtime.inputs.recipes import FALLBACKS, FLOAT_RANGES
from onnxdoctor.runtime.summary import kinds_in, pieces
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.log import log
from onnxdoctor.support.wording import quoted, series

_GIVE_REAL = "give real inputs with --inputs"
# Inputs of these kinds are valid whatever they hold, or are tried over many ranges.
_VALID = (Content.FLOATS, Content.POSITIVE, Content.INDICES, Content.MASK, Content.POSITIONS)


class Attempt(NamedTuple):
    inputs: Inputs
    outcome: Outcome
    findings: list[Finding]


def run(runner: Runner, subject: Subject, chooser: Chooser) -> Attempt:
    """Tries inputs until a run ends well, and gives that run. If none does, it gives the first."""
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
    if outcome.failure.ending is Ending.TIMEOUT and _is_kept_going(findings[0], subject, inputs):
        return _after_time_out(runner, chooser, Attempt(inputs, outcome, findings))
    if has_failed:
        findings = [
            _doubted(f, "the run") if _may_be_fed_wrongly(f, subject, inputs) else f
            for f in findings
        ]
    return Attempt(inputs, outcome, _with_note(findings, inputs, tried))


def _after_time_out(runner: Runner, chooser: Chooser, first: Attempt) -> Attempt:
    """Briefly tries a few other inputs, since a Loop may end only for those it is meant for."""
    inputs, outcome, findings = first
    for other in islice(_redrawn(chooser, inputs), 3):
        runner.deadline = time.monotonic() + min(runner.timeout, failures.SECOND_LOOK)
        if (again := runner.run(other.values)).failure is None:
            runner.restart_clock()
            return Attempt(other, again, [_excused(f, inputs, other) for f in findings])
    return Attempt(inputs, outcome, [_doubted(finding, "the run") for finding in findings])


def with_non_finite(runner: Runner, subject: Subject, chooser: Chooser, first: Attempt) -> Attempt:
    """Adds the findings for NaN and Inf, unless generated floats of another range avoid them."""
    inputs, outcome, earlier = first
    if not (findings := non_finite.find(runner, inputs.values, outcome.values)):
        return first
    tried, last, is_unmoved = [], None, True
    fed = {finding: _fed_by(finding, subject, inputs) for finding in findings}
    for other in _redrawn(chooser, inputs) if all(fed.values()) else ():
        log.info("the inputs may be to blame, so trying %s", other.against(inputs))
        again = runner.run(other.values)
        if again.failure is None and not any(map(kinds_in, again.values.values())):
            return Attempt(other, again, earlier + [_excused(f, inputs, other) for f in findings])
        tried.append(other.against(inputs))
        is_unmoved &= _spoilt_places(again) == _spoilt_places(outcome)
        last = other.values, again.values
    # If a node makes NaN or Inf in the same places for all inputs, the inputs are not the cause.
    steady = non_finite.find(runner, *last) if last else []
    same = {(f.at, f.detail if is_unmoved else f.message) for f in steady}

    def is_proven(finding: Finding) -> bool:
        is_varied = all(inputs.contents[i.input] in _VALID for i in fed[finding])
        return is_varied and (finding.at, finding.detail if is_unmoved else finding.message) in same

    findings = [_doubted(f) if fed[f] and not is_proven(f) else f for f in findings]
    return Attempt(inputs, outcome, earlier + _with_note(findings, inputs, tried))


def _redrawn(chooser: Chooser, inputs: Inputs) -> Iterator[Inputs]:
    """Yields inputs with floats of other ranges, or with other indices if there are no floats."""
    if inputs.holding(Content.FLOATS):
        return chooser.others(inputs, (inputs.recipe._replace(floats=s) for s in FLOAT_RANGES))
    seeds = range(1, len(FLOAT_RANGES)) if inputs.holding(Content.INDICES) else ()
    return (chooser.make(inputs.recipe, seed=seed) for seed in seeds)


def _spoilt_places(outcome: Outcome) -> list[bytes]:
    chunks = (piece for value in outcome.values.values() for piece in pieces(value))
    return [np.packbits(np.isfinite(piece)).tobytes() for piece in chunks]


def _is_kept_going(finding: Finding, subject: Subject, inputs: Inputs) -> bool:
    """Whether the elements of generated inputs decide when the Loop of a time-out ends."""
    if (
        not isinstance(loop := finding.at, Node)
        or not (visit := subject.analysis.visit(loop)).bodies
    ):
        return False
    deciding = (*visit.operands[:2], *visit.bodies[0].outputs[:1])
    reaching = merged(subject.inner_influences.get(v, frozenset()) for v in deciding if v)
    drawn = inputs.holding(Content.FLOATS, Content.POSITIVE, Content.INTEGERS)
    return any(i.by_elements and i.input in drawn for i in reaching)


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
