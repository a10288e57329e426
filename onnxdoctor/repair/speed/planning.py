"""Decides which candidates the search for speed tries, and in which order."""

from __future__ import annotations

from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.curing import Repair
from onnxdoctor.repair.goal import Goal
from onnxdoctor.repair.precision import LITTLE_WEIGHT, has_integers
from onnxdoctor.repair.quantised.planning import Restoration
from onnxdoctor.repair.reference import NoTruthError, Reference
from onnxdoctor.repair.speed import optimisers
from onnxdoctor.repair.speed.candidate import Candidate, NotMadeError
from onnxdoctor.repair.speed.contest import Contest, Result
from onnxdoctor.repair.speed.libraries import Libraries, adopted
from onnxdoctor.repair.speed.rewrites import rewrites
from onnxdoctor.repair.speed.schemes import Schemes
from onnxdoctor.support.errors import DoctorError

_NO_STATIC = "static quantisation was not tried: it needs three or more --samples"
_NO_SOURCE = "with the float model as --reference, other ways to quantise it are tried too"
_FROZEN = "its weights are also inputs, which stops optimisers; --unsafe-fixes takes them out"


def speed_up(repair: Repair, goal: Goal) -> None:
    """Carries out the search of `--speed` and of `--precision int8`.

    `repair` always holds the best model so far, so the search can stop at any moment.
    """
    first, source = repair.subject, _float_source(repair, goal)
    contest = Contest(repair, reference := _reference(repair, goal), goal.max_size)
    if goal.truth is not None and not reference.accuracy(first.model).passes:
        contest.has_best = False
    if goal.in_int8 and not has_integers(first.model):
        contest.has_best = False
    try:
        with Libraries(repair.workspace) as libraries:
            if goal.is_for_speed:
                _rewrite(contest)
            if source:
                before = repair.subject
                _quantise(contest, libraries, source, must_stay_int8=goal.in_int8)
                if goal.is_for_speed and repair.subject is not before:
                    _rewrite(contest)
            if goal.is_for_speed and contest.has_best:
                _optimise(contest, libraries)
    finally:
        if contest.is_lossy or goal.in_int8:
            repair.reference = reference
    if has_integers(first.model) and not source:
        repair.notes.append(_NO_SOURCE)
    main = repair.subject.model.main
    if goal.is_for_speed and len(main.required_inputs) < len(main.inputs):
        repair.notes += [] if repair.workspace.allows_unsafe else [_FROZEN]


def _float_source(repair: Repair, goal: Goal) -> Subject | None:
    """Returns the float model to quantise, or None if the search should not quantise.

    A float model is quantised only with `--precision int8`, and a quantised one only from its float
    reference.
    """
    workspace, model, truth = repair.workspace, repair.subject.model, goal.truth
    if not has_integers(model):
        return repair.subject if goal.in_int8 else None
    if isinstance(truth, Model) and not has_integers(truth):
        return workspace.subject(adopted(workspace, truth, model))
    if goal.in_int8:
        raise DoctorError("the model is quantised already; give its float source as --reference")
    return None


def _reference(repair: Repair, goal: Goal) -> Reference:
    """Returns the user's reference, or else one that compares with the current model."""
    return repair.reference or Reference(
        repair.workspace,
        repair.subject,
        repair.samples,
        repair.subject.model,
        "the original",
        goal.gates,
        goal.answer_gate,
        precision=goal.precision,
    )


def _rewrite(contest: Contest) -> None:
    repair = contest.repair
    for candidate in rewrites(repair.workspace, lambda: repair.subject):
        if contest.has_best or (not candidate.is_exact and has_integers(repair.subject.model)):
            contest.enter(candidate)


def _optimise(contest: Contest, libraries: Libraries) -> None:
    """Tries onnxslim and the transformer optimiser.

    Both start from the same model, so that neither can destroy the patterns that the other needs.
    """
    repair, start = contest.repair, contest.repair.subject
    count = len(repair.steps)
    contest.enter(optimisers.slimmed(libraries, start))
    slimmed = len(repair.steps) - count
    if contest.enter(optimisers.fused(libraries, start)) is Result.WON:
        del repair.steps[count : count + slimmed]
        contest.enter(
            optimisers.slimmed(libraries, repair.subject)._replace(name="onnxslim after it")
        )


def _quantise(
    contest: Contest, libraries: Libraries, source: Subject, *, must_stay_int8: bool
) -> None:
    repair = contest.repair
    schemes, is_settled = Schemes(libraries, source, repair.samples, contest.feeds), False
    if not must_stay_int8:  # the float model goes first, to set the time that each scheme must beat
        change = "took the float reference, as no quantised form that meets the gate is faster"
        contest.enter(
            Candidate("the float reference", change, lambda: source.model, starts_anew=True)
        )
    for family, suits in schemes.families():
        if suits and not family:
            repair.notes.append(_NO_STATIC)
        if suits or (not is_settled and contest.runner_up is None):
            results = map(contest.enter, family)
            is_settled |= any(result in (Result.WON, Result.NO_FASTER) for result in results)
    if contest.runner_up and not (contest.has_best and has_integers(repair.subject.model)):
        contest.enter(_restored(contest, contest.runner_up, source.model))


def _restored(contest: Contest, quantised: Model, source: Model) -> Candidate:
    """Returns a candidate that is `quantised` with more precision in its most harmful places."""

    def make() -> Model | None:
        workspace, reference = contest.repair.workspace, contest.reference
        try:
            with Restoration(workspace, workspace.subject(quantised), source, reference) as search:
                model, _ = search.first_that_passes(LITTLE_WEIGHT) or (None, None)
        except NoTruthError as error:
            raise NotMadeError(str(error)) from None
        if model is None or not has_integers(model):
            raise NotMadeError("no place can stay in integers within the gate")
        return model

    change = "quantised it to int8, but for the places that harm the outputs most"
    return Candidate("int8, the worst places in float", change, make, None, False, True)
