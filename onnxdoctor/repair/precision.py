"""Decides whether a model's precision needs repair, and takes the first candidate that passes."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing

from onnxdoctor.comparison.policy import FLOAT16
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import writer
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.blockwise.matrices import has_blocks
from onnxdoctor.repair.blockwise.planning import requantised_models
from onnxdoctor.repair.curing import Repair
from onnxdoctor.repair.float16.planning import mixed_models
from onnxdoctor.repair.float16.slots import deciding_in_half
from onnxdoctor.repair.goal import Goal
from onnxdoctor.repair.quantised.planning import Restoration
from onnxdoctor.repair.reference import Reference
from onnxdoctor.repair.results import RepairStep
from onnxdoctor.repair.speed.candidate import Candidate
from onnxdoctor.repair.speed.contest import Contest, Result
from onnxdoctor.repair.speed.rewrites import folded_weights
from onnxdoctor.repair.workspace import Workspace
from onnxdoctor.runtime.execution.halves import HalfModel

# How much file size counts against speed, in a search that is mostly for speed; normally the two
# count equally.
LITTLE_WEIGHT = 0.05
_SEEN = "an earlier choice failed on the held-out samples, so they had a say"


def is_about_precision(goal: Goal, subject: Subject) -> bool:
    """Returns whether the model is or will be float16, or is quantised and has a reference."""
    is_judged = isinstance(goal.truth, Model) and has_integers(subject.model)
    return goal.in_float16 or is_judged or bool(HalfModel(subject.analysis))


def has_integers(model: Model) -> bool:
    return any(map(is_quantised, model.operators))


def restore_precision(repair: Repair, goal: Goal) -> None:
    """Brings a quantised or float16 model within its gate, and converts to float16 if asked."""
    workspace, subject, reference = repair.workspace, repair.subject, repair.reference
    count = len(repair.steps)
    # The search for speed quantises the model again, which also restores its accuracy.
    is_left_to_speed = goal.times_candidates
    if (
        reference
        and isinstance(goal.truth, Model)
        and has_integers(subject.model)
        and not is_left_to_speed
    ):
        if has_blocks(subject.model) and (
            goal.max_size or not reference.accuracy(subject.model).passes
        ):
            _requantise(repair, reference, goal.truth, goal.max_size)
        if not goal.max_size and not reference.accuracy(repair.subject.model).passes:
            # Quantising again was not enough, so some matrices become floats.
            del repair.steps[count:]
            _restore(repair, reference, subject, goal.truth)
        subject = repair.subject
    if not (half := HalfModel(subject.analysis)) and not goal.in_float16:
        return
    if reference is None:
        exact = half.rounding(deciding_in_half(subject.analysis)) if half else subject.model
        against = "the model in float32"
        reference = Reference(
            workspace,
            subject,
            repair.samples,
            exact,
            against,
            goal.gates,
            goal.answer_gate,
            precision=FLOAT16,
        )
        repair.reference = reference
    if goal.in_float16 or _is_spoilt(workspace, subject.model, reference):
        _take_first(
            repair, reference, mixed_models(workspace, subject, reference, converts=goal.in_float16)
        )


def _restore(repair: Repair, reference: Reference, subject: Subject, source: Model) -> None:
    """Gives the most harmful parts of a quantised model more precision, until it meets the gate.

    The first search weighs size and speed equally. If its result is slower than the original, a
    second search gives size little weight, and the faster of the two results is kept.
    """
    with Restoration(repair.workspace, subject, source, reference) as restoration:
        count = len(repair.steps)
        _take_first(repair, reference, restoration.models())
        contest = Contest(repair, reference)
        if not (
            reference.accuracy(repair.subject.model).passes and contest.is_behind(subject.model)
        ):
            return
        found = restoration.first_that_passes(LITTLE_WEIGHT)
    if found and found[1] != repair.steps[-1]._replace(evidence="", notes=()):
        model, step = found
        name = "more size, for more work in integers"
        if contest.enter(Candidate(name, step.change, lambda: model, None, False)) is Result.WON:
            repair.steps[count:] = [step._replace(evidence=repair.steps[-1].evidence)]
    contest.enter(folded_weights(lambda: repair.subject))


def _requantise(repair: Repair, reference: Reference, source: Model, max_size: int | None) -> None:
    """Quantises the MatMulNBits weights again, from the reference's floats.

    A model that already fits `max_size` is kept, unless the new one fits too and is more accurate.
    """
    before, count = repair.subject, len(repair.steps)
    _take_first(
        repair,
        reference,
        requantised_models(repair.workspace, before.model, source, reference, max_size),
    )
    if max_size and repair.subject is not before and writer.stored_size(before.model) <= max_size:
        old, new = (reference.accuracy(form.model).error for form in (before, repair.subject))
        if old <= new or writer.stored_size(repair.subject.model) > max_size:
            del repair.steps[count:]
            repair.subject = before


def _is_spoilt(workspace: Workspace, model: Model, reference: Reference) -> bool:
    """Returns whether a float16 model is too inaccurate, or fails on the backend."""
    is_accurate = reference.is_good_enough(model)
    return not (is_accurate and workspace.runs(model, reference.samples[0].feeds))


def _take_first(
    repair: Repair,
    reference: Reference,
    candidates: Generator[tuple[Model, RepairStep], None, None],
) -> None:
    """Makes each candidate the current model in turn, and stops at the first that meets the gate.

    A candidate is taken before it is verified, so that `--best-effort` has a model to write if the
    time runs out.
    """
    count, notes = len(repair.steps), tuple[str, ...]()
    with closing(candidates):
        for model, made in candidates:
            repair.workspace.progress("verifying the result")
            del repair.steps[count:]
            step = made._replace(evidence="not verified", notes=made.notes + notes)
            repair.take(repair.workspace.subject(model), step)
            found = reference.accuracy(model)
            evidence = f"{'meets' if found.passes else 'misses'} the gate"
            if found.passes and reference.is_ungated:
                evidence = "measured against the reference; no gate was set"
            repair.steps[-1] = step._replace(evidence=evidence)
            if found.passes:
                break
            notes = (_SEEN,) if found.searched.passes else notes
