"""Decides whether a model's precision needs repair, and takes the first result that passes."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from onnxdoctor.core.settings import Gates
from onnxdoctor.examination.float16 import HARMLESS
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.curing import Repair
from onnxdoctor.repair.float16.planning import mixed_models
from onnxdoctor.repair.float16.slots import deciding_in_half
from onnxdoctor.repair.quantised.planning import restored_models
from onnxdoctor.repair.reference import Reference
from onnxdoctor.repair.results import RepairStep
from onnxdoctor.repair.workspace import Feeds, Workspace
from onnxdoctor.runtime.precision.halves import HalfModel

FLOAT16_GATE, QUANTISED_GATE = Gates(max_error=0.01), Gates(max_error=0.05)  # if the user has none
_SEEN = "an earlier choice failed on the held-out samples, so they had a say"


class Goal(NamedTuple):
    gates: Gates | None  # None if the user has none, in the configuration either
    in_float16: bool
    truth: Model | Feeds | None  # the reference, or the expected outputs

    def gates_for(self, subject: Subject) -> Gates:
        """No gate at all stands for the usual tolerance."""
        if self.gates is not None:
            return self.gates
        if has_integers(subject.model):
            return QUANTISED_GATE
        return FLOAT16_GATE if self.in_float16 or HalfModel(subject.analysis) else Gates()

    def is_about_precision(self, subject: Subject) -> bool:
        is_judged = isinstance(self.truth, Model) and has_integers(subject.model)
        return self.in_float16 or is_judged or bool(HalfModel(subject.analysis))


def has_integers(model: Model) -> bool:
    return any(map(is_quantised, model.operators))


def restore_precision(repair: Repair, goal: Goal) -> None:
    workspace, subject, reference = repair.workspace, repair.subject, repair.reference
    if reference and isinstance(goal.truth, Model) and has_integers(subject.model):
        if not reference.accuracy(subject.model).passes:
            _take_first(
                repair, reference, restored_models(workspace, subject, goal.truth, reference)
            )
        subject = repair.subject
    if not (half := HalfModel(subject.analysis)) and not goal.in_float16:
        return
    if reference is None:
        exact = half.rounding(deciding_in_half(subject.analysis)) if half else subject.model
        gates = FLOAT16_GATE if goal.gates is None else goal.gates
        reference = Reference(
            workspace, subject, repair.samples, exact, "the model in float32", gates
        )
        repair.reference = reference
    if goal.in_float16 or _is_spoilt(workspace, subject.model, reference, goal):
        _take_first(
            repair, reference, mixed_models(workspace, subject, reference, converts=goal.in_float16)
        )


def _is_spoilt(workspace: Workspace, model: Model, reference: Reference, goal: Goal) -> bool:
    """Without a gate, only by more than `run` lets pass. A runtime may also fail on float16."""
    found = reference.accuracy(model)
    if not found.passes and goal.gates is None and found.largest_error <= HARMLESS:
        reference.set_gates(Gates(max_error=HARMLESS))
    return not (
        reference.accuracy(model).passes and workspace.runs(model, reference.samples.feeds(0))
    )


def _take_first(
    repair: Repair,
    reference: Reference,
    candidates: Generator[tuple[Model, RepairStep], None, None],
) -> None:
    """That passes. Each is the best so far, for when the time runs out."""
    count, notes = len(repair.steps), tuple[str, ...]()
    with closing(candidates):
        for model, step in candidates:
            repair.workspace.progress("verifying the result")
            found = reference.accuracy(model)
            evidence = f"{'meets' if found.passes else 'misses'} the gate"
            del repair.steps[count:]
            repair.take(
                repair.workspace.subject(model),
                step._replace(evidence=evidence, notes=step.notes + notes),
            )
            if found.passes:
                break
            notes = (_SEEN,) if found.searched.passes else notes
