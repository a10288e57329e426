"""Times each candidate against the best model so far, and takes it if it is faster and verified."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from onnxdoctor.comparison import timing
from onnxdoctor.core.speed import Pace, Speed, Timing
from onnxdoctor.lint.cures import Cure
from onnxdoctor.lint.rules.target.target_fallback import TARGET_FALLBACK
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import schemas, writer
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import declared_types
from onnxdoctor.repair import faults
from onnxdoctor.repair.agreeing import Evidence, agreement
from onnxdoctor.repair.curing import Repair
from onnxdoctor.repair.reference import Reference
from onnxdoctor.repair.results import RepairStep, Tried
from onnxdoctor.repair.speed.candidate import Candidate, NotMadeError
from onnxdoctor.repair.workspace import Feeds
from onnxdoctor.runtime.execution.stopwatch import NotTimedError
from onnxdoctor.runtime.options import Watch
from onnxdoctor.support.wording import quoted

STEP = "speed"
# The ratio of times from which a candidate counts as faster. It is narrow, since a small gain is
# worth taking and a wrong choice between two equally fast models does no harm.
MARGIN = 1.02
PATIENCE = 8.0  # the seconds to spend on timing two models that are close


class Result(Enum):
    WON = auto()
    NO_FASTER = auto()
    INACCURATE = auto()
    UNUSABLE = auto()


@dataclass
class Contest:
    repair: Repair
    reference: Reference
    max_size: int | None = None
    # False while the current model misses the goal; a candidate then need not be faster.
    has_best: bool = True
    # Whether a candidate was taken that only meets the gate, and is not exact.
    is_lossy: bool = False
    runner_up: Model | None = None  # the most accurate newly quantised model that missed the gate
    _ratio: float = 1.0  # the best model's time divided by the first model's
    _steps: int = field(init=False)  # the number of steps that the repair had before the contest

    def __post_init__(self) -> None:
        self._steps, self._first = len(self.repair.steps), self.repair.subject

    @property
    def feeds(self) -> Feeds:
        """The inputs on which the models are timed: the first searched sample."""
        samples = self.reference.samples
        return samples[samples.searched[0]].feeds

    def enter(self, candidate: Candidate) -> Result:
        """Builds, times and verifies a candidate, and makes it the current model if it wins.

        Raises OutOfTimeError.
        """
        workspace = self.repair.workspace
        workspace.progress(f"trying {candidate.name}")
        try:
            if (model := candidate.make()) is None:
                return Result.UNUSABLE
            subject = workspace.subject(model)
            if objection := self._objection(subject):
                return self._noted(candidate, None, objection, Result.UNUSABLE)
            workspace.progress(f"timing {candidate.name}")
            speed = self._race(model)
        except (NotMadeError, NotTimedError) as error:
            return self._noted(candidate, None, f"failed: {error}", Result.UNUSABLE)
        ratio = self._ratio * speed.ratio
        if self.has_best and speed.pace is not Pace.FASTER:
            return self._noted(candidate, ratio, "no faster than the best so far", Result.NO_FASTER)
        workspace.progress(f"verifying {candidate.name}")
        if not (evidence := self._verify(candidate, subject)).holds:
            return self._noted(candidate, ratio, evidence.text, Result.INACCURATE)
        self._take(candidate, subject, evidence)
        self._ratio = ratio
        return self._noted(candidate, ratio, "verified", Result.WON)

    def is_behind(self, model: Model) -> bool:
        """Returns whether the best model so far is noticeably slower than `model`."""
        try:
            speed = self._race(model)
        except NotTimedError:
            return False
        return speed.pace is Pace.FASTER and timing.is_noticeable(speed)

    def _noted(
        self, candidate: Candidate, ratio: float | None, text: str, result: Result
    ) -> Result:
        self.repair.tried.append(Tried(candidate.name, ratio, text))
        return result

    def _race(self, model: Model) -> Speed:
        def speed_of(timings: Sequence[Timing]) -> Speed:
            return timing.compared(timings[0], timings[1], MARGIN)

        def is_decided(timings: Sequence[Timing]) -> bool:
            speed = speed_of(timings)
            return speed.pace is Pace.FASTER or speed.interval[0] > 1 / MARGIN or not self.has_best

        models, feeds = (self.repair.subject.model, model), self.feeds
        runs = [self.repair.workspace.execution(form, feeds) for form in models]
        return speed_of(timing.in_turns(runs, PATIENCE, is_decided))

    def _objection(self, subject: Subject) -> str | None:
        """Returns a reason to reject a candidate without running it, or None if there is none."""
        repair, model = self.repair, subject.model
        if _interface(model) != _interface(self._first.model):
            return "it has other inputs or outputs"
        lost = [name for name in repair.subject.model.main.inputs if name not in model.main.inputs]
        if lost and not repair.workspace.allows_unsafe:
            return f"it drops the input {quoted(lost[:1])}, which --unsafe-fixes allows"
        if self.max_size and writer.stored_size(model) > self.max_size:
            return "it is over --max-size"
        old, new = (self._grave(repair.check(form)) for form in (repair.subject, subject))
        known = {(finding.rule, finding.target) for finding in old}
        news = [finding for finding in new if (finding.rule, finding.target) not in known]
        return (news or new)[0].message if news or len(new) > len(old) else None

    def _grave(self, found: list[Finding]) -> list[Finding]:
        """Returns the findings that block a repair or leave nodes to a target's CPU fallback."""
        workspace = self.repair.workspace
        return [f for f in found if faults.blocks(f, workspace) or f.rule is TARGET_FALLBACK]

    def _verify(self, candidate: Candidate, subject: Subject) -> Evidence:
        repair, reference, model = self.repair, self.reference, subject.model
        evidence = Evidence(True, "meets the gate")
        if candidate.is_exact and not candidate.starts_anew:
            cure = Cure(model, candidate.change, ())
            evidence = agreement(repair.workspace, repair.subject, cure, repair.samples)
            if not evidence.holds:
                return evidence
            # The current model may itself miss the gate once the runtime has optimised it. The gate
            # then says nothing about an exact rewrite.
            if not reference.accuracy(repair.subject.model).passes:
                return self._probed(subject, evidence)
        if not (accuracy := reference.accuracy(model)).passes:
            self._keep_as_runner_up(candidate, model)
            return Evidence(False, accuracy.shortfall)
        return self._probed(subject, evidence)

    def _keep_as_runner_up(self, candidate: Candidate, model: Model) -> None:
        if candidate.starts_anew and not candidate.is_exact:
            rivals = [model, *filter(None, [self.runner_up])]
            self.runner_up = min(rivals, key=lambda rival: self.reference.accuracy(rival).error)

    def _probed(self, subject: Subject, evidence: Evidence) -> Evidence:
        """Returns `evidence`, unless the probes find a fault that the current model does not have.

        A fused kernel may accept only some of the sizes and masks that the separate nodes did.
        """

        def found_in(form: Subject) -> list[Finding]:
            workspace, source = self.repair.workspace, self.repair.samples.sources[0]
            return self._grave(faults.by_running(workspace, form, source, Watch(), False).findings)

        found = found_in(subject)
        known = {finding.rule for finding in found_in(self.repair.subject)} if found else ()
        return next((Evidence(False, f.message) for f in found if f.rule not in known), evidence)

    def _take(self, candidate: Candidate, subject: Subject, evidence: Evidence) -> None:
        repair, notes = self.repair, []
        if candidate.starts_anew:
            del repair.steps[self._steps :]
        if own := _runtime_operators(subject.model) - _runtime_operators(repair.subject.model):
            notes.append(
                f"it now needs onnxruntime's own {quoted(sorted(own))}, so no other runtime"
            )
        step = RepairStep(STEP, candidate.change, evidence.text, candidate.export, (), (*notes,))
        repair.take(subject, step)
        repair.feeds, self.has_best = self.feeds, True
        self.is_lossy |= not candidate.is_exact


def _interface(model: Model) -> tuple[object, ...]:
    main = model.main
    types = declared_types(main, "input") | declared_types(main, "output")
    ends = (sorted(main.required_inputs), main.outputs)
    return tuple([(name, getattr(types[name], "dtype", None)) for name in end] for end in ends)


def _runtime_operators(model: Model) -> set[str]:
    """Returns the operators of a model that only onnxruntime has.

    Some of them are in the default domain, such as LayerNormalization before opset 17.
    """
    opset = model.opsets.get("", 0)
    return {
        node.op_type
        for node in model.operators
        if node.domain.startswith("com.microsoft")
        or not (node.domain or node.callee or schemas.standard("", node.op_type, opset))
    }
