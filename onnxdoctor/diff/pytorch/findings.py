"""Puts a difference between a module and its export into words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison.judge import compare
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.diff.pytorch.blame import Culprit, Inquiry
from onnxdoctor.diff.pytorch.judging import Compared, Export
from onnxdoctor.diff.pytorch.recording import ModuleCall, TorchStep
from onnxdoctor.diff.pytorch.walk import error_between
from onnxdoctor.examination.judgement import failures
from onnxdoctor.examination.rules.runtime.unexpected_output import UNEXPECTED_OUTPUT
from onnxdoctor.examination.slips.naming import with_causes
from onnxdoctor.examination.slips.search import Cause, SlipSearch
from onnxdoctor.inference.dataflow import random_in_main
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.wording import percent, plural, quoted, series

_BRANCH = (
    "an export keeps only the way that its example took; write both ways with `torch.cond` or "
    "`torch.where`, or export one model for each"
)
_BAKED = (
    "if it turns a size or a value into a Python number, as `int`, `len` and `item` do, the "
    "export keeps the example's; compute with the tensor or its `shape`"
)
_UNLIKE = "check that the export was made from these weights and settings, and in eval mode"


class Blamed(NamedTuple):
    module: str | None
    finding: Finding


def explain(export: Export, subject: Subject, run: Compared, healthy: Inquiry | None) -> Blamed:
    when = f"with {sized(run)}, " if run.variant.sizes else "on other values, " if healthy else ""
    if run.failure:
        return _of_failure(export, subject, run, healthy, when)
    inquiry, main = Inquiry(export, run, healthy), subject.model.main
    name = run.differing[0]
    at, notes = main.producers.get(name, main), [*_outputs(run)]
    finding = Finding(
        UNEXPECTED_OUTPUT, f"{when}the model differs from the module", _UNLIKE, at, name
    )
    if _agrees_unoptimised(export, run, inquiry):
        notes.append(Related("they agree if the model is run a node at a time, unoptimised"))
        cure = "`onnxdoctor diff --optimization none --optimization all` names the pass"
        return Blamed(None, replace(finding, help=cure, notes=tuple(notes)))
    if culprit := inquiry.culprit():
        finding = _at(culprit, subject, when, is_given=healthy is None)
    elif inquiry.is_rounding:
        finding = replace(finding, help="that is small enough for rounding; raise `rtol` or `atol`")
    if random := random_in_main(subject.analysis).get(name):
        first = min(random, key=lambda node: node.index)
        notes.append(Related(f"the model draws random numbers, in {first.label}", first.location()))
        finding = replace(finding, help="call `module.eval()` before the export")
    elif any(map(is_quantised, subject.model.operators)) and not healthy:
        cure = "compare the export before it is quantised, and hold this one to that with `diff`"
        finding = replace(finding, help=f"the model is quantised; {cure}")
    elif healthy and (aliases := export.source.aliases) and not (culprit and culprit.fork):
        cure = "an export from those takes them for one input, so give it separate tensors"
        finding = replace(finding, help=f"{quoted(aliases)} were one tensor; {cure}")
    finding = replace(finding, notes=(*finding.notes, *notes))
    if healthy is None and not random:
        finding = with_causes(finding, _slips(export, subject, run))
    return Blamed(culprit.call.name if culprit else None, finding)


def _slips(export: Export, subject: Subject, run: Compared) -> list[Cause]:
    told = (name for name, found in run.comparisons.items() if found.match is not None)
    expected = {name: run.results[run.wires[name]] for name in told if name in run.wires}
    if not expected.keys() <= {*subject.model.main.outputs}:  # the items of a sequence
        return []

    def agrees(name: str, value: Value) -> bool:
        part = export.telling_part(value) if isinstance(value, np.ndarray) else value
        return bool(compare(part, expected[name], export.policy(name)).match)

    found = SlipSearch(export.runner, subject, run.variant.feeds, run.outputs, expected, agrees)
    return [cause for cause in found.causes() if cause.slips]


def sized(run: Compared) -> str:
    return series((f"{name} = {size:,}" for name, size in run.variant.sizes.items()), limit=4)


def _of_failure(
    export: Export, subject: Subject, run: Compared, healthy: Inquiry | None, when: str
) -> Blamed:
    assert run.failure is not None
    found = failures.explain(run.failure, export.runner, run.variant.feeds, subject)[0]
    if not isinstance(found.at, Node) or run.failure.ending is not Ending.FAILED:
        return Blamed(None, replace(found, message=f"{when}{found.message}"))
    inquiry = Inquiry(export, run, healthy)
    if healthy and (culprit := inquiry.culprit()):
        cause = _at(culprit, subject, when, is_given=False)
        note = Related(f"then {found.at.label} fails: {found.message}", found.location)
        return Blamed(
            culprit.call.name, replace(cause, rule=found.rule, notes=(*cause.notes, note))
        )
    name = inquiry.scopes.of(found.at)
    call = next((call for call in inquiry.recording.calls if call.name == name), None)
    if call is None or not (name or inquiry.scopes.edges or len(inquiry.recording.modules) == 1):
        return Blamed(None, replace(found, message=f"{when}only the model fails: {found.message}"))
    message = f"{when}the model fails in {_called(call)}, which runs in PyTorch: {found.message}"
    if fork := inquiry.fork(call):
        found = replace(found, help=_BRANCH, notes=(_forked(*fork), *found.notes))
    return Blamed(name, replace(found, message=message))


def _at(culprit: Culprit, subject: Subject, when: str, *, is_given: bool) -> Finding:
    call, crossing, main = culprit.call, culprit.crossing, subject.model.main
    notes, at, value = [], None, None
    what = "its result" if crossing.is_result else f"what it passes to `{crossing.call.name}`"
    if culprit.value:
        (value, array), tensor = culprit.value, crossing.seen.array
        at = main.producers.get(value)
        notes.append(
            Related(
                f"{what} is off by {percent(error_between(array, tensor))}"
                if array.shape == tensor.shape
                else f"{what} has shape {list(tensor.shape)}, and in the model {list(array.shape)}"
            )
        )
    elif call.caller or not crossing.is_result:
        notes.append(Related(f"{what} is not among the model's values"))
    for other in culprit.folded:
        notes.append(Related(f"it may as well be {_called(other)}: the export makes them one node"))
    if at and at.op_type in ("Resize", "GridSample") and is_given:
        settings = (
            f"{a.name} = {at.setting(a.name)}"
            for a in at.attributes
            if a.name in ("mode", "coordinate_transformation_mode")
        )
        notes.append(Related(f"{at.op_type} has {series(settings) or 'its default mode'}"))
    if culprit.fork:
        notes.append(_forked(*culprit.fork))
    message = f"{when}the model first differs from PyTorch in {_called(call)}"
    cure = _UNLIKE if is_given else _BRANCH if culprit.fork else _BAKED
    return Finding(UNEXPECTED_OUTPUT, message, cure, at or main, value, tuple(notes))


def _called(call: ModuleCall) -> str:
    if call.caller is None:
        return f"`{call.kind}.forward` itself"
    return f"`{call.name}` ({call.kind}{f', call {call.number}' if call.number > 1 else ''})"


def _forked(now: TorchStep | None, before: TorchStep | None) -> Related:
    here, there = (f"`{step.what}` at {step.line}" if step else "its end" for step in (now, before))
    return Related(f"its Python code goes on to {here}, and on the given inputs to {there}")


def _outputs(run: Compared) -> Iterator[Related]:
    name, *others = run.differing
    yield Related(
        f"in the output `{name}`, {run.comparisons[name].reason or run.comparisons[name].detail}"
    )
    if others:
        yield Related(f"it also shows in {plural(len(others), 'more output')}: {quoted(others)}")


def _agrees_unoptimised(export: Export, run: Compared, inquiry: Inquiry) -> bool:
    plain = inquiry.sightings.outputs
    return all(
        name in plain
        and run.comparisons[name].aspect != "length"
        and compare(plain[name], run.results[run.wires[name]], export.policy(name)).match
        for name in run.differing
    )
