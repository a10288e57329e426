"""Finds the node at which a run went wrong, by running the model again a node at a time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from onnxdoctor.core.diagnostics import Related, Severity
from onnxdoctor.core.rules.model.crashed import CRASHED
from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
from onnxdoctor.core.rules.model.timeout import TIMEOUT
from onnxdoctor.core.settings import Settings
from onnxdoctor.examination.judgement.evidence import MAX_READ, operands_of
from onnxdoctor.examination.rules.runtime.run_failed import RUN_FAILED
from onnxdoctor.examination.rules.runtime.tolerated_fault import TOLERATED_FAULT
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.limits import beyond_limit
from onnxdoctor.inference.rules.operators.unknown_operator import UNKNOWN_OPERATOR
from onnxdoctor.inference.rules.types.declared_type import DECLARED_TYPE
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.suspect.baked_in_size import BAKED_IN_SIZE
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import from_array
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.tensors import data_locations
from onnxdoctor.rewrite.remove import remove_where
from onnxdoctor.runtime.backend import DEFAULT, backend_named
from onnxdoctor.runtime.execution.runner import Ending, Failure, Runner
from onnxdoctor.runtime.stepping import parts
from onnxdoctor.runtime.stepping.stepper import Step, StepError, Stepper
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.runtime.worker.portable import stored_path

SECOND_LOOK = 2.0  # seconds for a further run after a time-out, to find the Loop that does not end
# Errors of inference that a successful run makes irrelevant: the backend knew the operator, and the
# outputs are checked against their declared types anyway.
_SETTLED_BY_A_RUN = (UNKNOWN_OPERATOR, DECLARED_TYPE, INTERNAL_ERROR)
_REDUCE = "`onnxdoctor reduce` finds the smallest model that shows it"


def explain(
    failure: Failure,
    runner: Runner,
    feeds: Mapping[str, Value],
    subject: Subject,
    sizes: Mapping[str, int] | None = None,
) -> list[Finding]:
    """Returns findings that say where and why a run failed.

    `sizes` has the value of each named dimension in the feeds.
    """
    if failure.ending is Ending.TIMEOUT:
        return [_time_out(runner, feeds)]
    if failure.ending is Ending.REFUSED and (proven := _static_errors(runner, subject)):
        note = Related(f"{runner.backend} does not load the model: {failure.message}")
        return [replace(proven[0], notes=(*proven[0].notes, note)), *proven[1:]]
    error = _first_error(Stepper(runner), feeds)
    if error is not None and _is_alike(error.failure.ending, failure.ending):
        return [_with_known_cause(_at_node(error, runner), subject, sizes or {})]
    return [_of_whole(failure, runner, feeds)]


def _with_known_cause(finding: Finding, subject: Subject, sizes: Mapping[str, int]) -> Finding:
    """Gives a failed node the remedy from inference or a lint rule, if one covers the same node.

    These see the whole graph, so their remedy is better than one based on the node's operands.
    """
    if finding.rule is not RUN_FAILED:
        return finding
    proven = (known for known in subject.analysis.findings if known.is_failure)
    for known in chain(proven, engine.suspicions(subject)):
        if known.at is finding.at and known.rule is not BAKED_IN_SIZE:
            return replace(finding, help=known.help, notes=(*finding.notes, *known.notes))
    return beyond_limit(finding, subject.analysis, sizes)


def _static_errors(runner: Runner, subject: Subject) -> list[Finding]:
    targets = tuple(filter(None, [runner.backend.target]))
    found = engine.find(Subject(subject.analysis, Settings(targets=targets)))
    return [finding for finding in found if _is_error(finding)]


def tolerated(runner: Runner, subject: Subject) -> list[Finding]:
    """Reports errors that inference proves in a model that the backend nevertheless ran."""
    faults = [
        f for f in subject.analysis.findings if _is_error(f) and f.rule not in _SETTLED_BY_A_RUN
    ]
    if not faults:
        return []
    first = faults[0]
    message = f"{runner.backend} runs the model, although it is wrong: {first.message}"
    cure = f"`onnxdoctor check` shows {'it' if len(faults) == 1 else f'all {len(faults):,} faults'}"
    return [Finding(TOLERATED_FAULT, message, cure, first.at, first.value)]


def _is_error(finding: Finding) -> bool:
    return finding.rule.severity is Severity.ERROR


def _is_alike(part: Ending, whole: Ending) -> bool:
    """Whether a single node's failure can explain that of the whole model.

    A node that runs alone has fixed sizes, so it may be refused at loading for a fault that the
    whole model meets only while running.
    """
    return part is whole or (part, whole) == (Ending.REFUSED, Ending.FAILED)


def _first_error(stepper: Stepper, feeds: Mapping[str, Value]) -> StepError | None:
    try:
        for _ in stepper.steps(feeds):
            pass
    except StepError as error:
        return error
    return None


def _at_node(error: StepError, runner: Runner) -> Finding:
    step, failure = error.step, error.failure
    node, backend = step.node, runner.backend
    found = Finding(RUN_FAILED, "", at=node, notes=step.within, operands=operands_of(step))
    if failure.ending is Ending.CRASHED:
        message = f"{backend} crashed in {node.op_type}: {failure.message}"
        return replace(found, message=message, help=_REDUCE, rule=CRASHED)
    if cause := _cause(error) or _unknown_category(error.step):
        notes = (*step.within, Related(f"{backend} says: {failure.message}"))
        return replace(found, message=cause.message, help=cause.help, notes=notes)
    other = "reference" if backend.spelled == DEFAULT else DEFAULT
    if failure.ending is Ending.REFUSED and backend.target is None:
        message = f"{backend} cannot load {node.op_type}: {failure.message}"
        cure = f"use `--backend {other}`, or define the operator with --custom-ops"
        return replace(found, message=message, help=cure, operands=())
    return replace(
        found,
        message=f"{node.op_type} fails on {backend}: {failure.message}",
        help=f"`--backend {other}` runs this node"
        if _runs_on(other, error, runner)
        else f"correct its operands: `--backend {other}` cannot run the node either",
    )


def _runs_on(name: str, error: StepError, runner: Runner) -> bool:
    backend = backend_named(name).tuned(custom_ops=runner.backend.custom_ops)
    part = parts.part(error.step.node, error.proto, error.step.operands)
    with Runner(runner.model, backend, runner.timeout) as other:
        return not isinstance(other.run_part(part.model, part.feeds, runner.time_left), Failure)


def _unknown_category(step: Step) -> Finding | None:
    """Finds a value that a OneHotEncoder does not list. Inference cannot, as it tracks no
    strings."""
    node, given = step.node, step.operands[0] if step.operands else None
    if node.op_type != "OneHotEncoder" or node.setting("zeros", 1) or given is None:
        return None
    listed = "cats_strings" if node.attribute("cats_strings") else "cats_int64s"
    items = (item for tensor in tensors_in(given.value) for item in tensor.ravel().tolist())
    known = set(node.setting(listed, ()))
    if (unknown := next((item for item in items if item not in known), None)) is None:
        return None
    message = f"`{unknown}` is not in `{listed}`, and `zeros` is 0"
    return Finding(
        RUN_FAILED,
        message,
        f"add it to `{listed}`, or set `zeros` to 1 to encode it as no category",
    )


def _cause(error: StepError) -> Finding | None:
    """Returns inference's own finding for a failed node, with its actual operands as constants."""
    node = error.step.node
    part = parts.part(node, error.proto, error.step.operands, named=True)
    graph = part.model.graph
    for name, value in part.feeds.items():
        if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size <= MAX_READ:
            graph.initializer.append(from_array(value, name))
    constants = {tensor.name for tensor in graph.initializer}
    remove_where(graph.input, lambda declared: declared.name in constants)
    findings = analyse(Model(part.model, node.graph.model.origin)).findings
    return next((f for f in findings if _is_error(f) and f.rule is not INTERNAL_ERROR), None)


def _of_whole(failure: Failure, runner: Runner, feeds: Mapping[str, Value]) -> Finding:
    backend = runner.backend
    if failure.ending is Ending.CRASHED:
        found = Finding(CRASHED, f"{backend} crashed: {failure.message}", _REDUCE)
    else:
        verb = "does not load" if failure.ending is Ending.REFUSED else "fails on"
        found = Finding(RUN_FAILED, f"{backend} {verb} the model: {failure.message}", _REDUCE)
    if (
        failure.ending is Ending.REFUSED
        and stored_path(runner.model)
        and data_locations(runner.model)
    ):
        with Runner(runner.model.copy(), backend, runner.time_left) as inlined:
            if inlined.run(feeds).failure is None:
                note = Related(
                    "it loads once its shapes, axes and small tensors are inside the file"
                )
                return replace(
                    found,
                    notes=(note,),
                    help="save it with a `size_threshold` that keeps them there",
                )
    if not backend.optimisation_level or not runner.time_left:
        return found
    with Runner(runner.model, backend.tuned(optimization="none"), runner.time_left) as plain:
        if plain.run(feeds).failure:
            return found
    note = Related("it runs without onnxruntime's optimisations")
    return replace(found, notes=(note,), help="run it with `--optimization none`")


def _time_out(runner: Runner, feeds: Mapping[str, Value]) -> Finding:
    message = f"the run was stopped after {runner.timeout:g} s"
    if any(node.op_type == "Loop" for node in runner.model.nodes):
        seconds = min(runner.timeout, SECOND_LOOK)
        runner.close()
        error = _first_error(Stepper(runner, seconds=seconds), feeds)
        if error and error.failure.ending is Ending.TIMEOUT and (loop := error.loop):
            note = Related(
                f"run again for {seconds:g} s, a node at a time, it was still in this Loop"
            )
            cure = "check that the Loop's condition becomes false, or raise --timeout"
            evidence = operands_of(loop)
            return Finding(TIMEOUT, message, cure, loop.node, None, (note,), evidence)
    return Finding(TIMEOUT, message, "raise --timeout, or pin smaller sizes with --dim")
