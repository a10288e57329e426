"""Applies the rules' cures one at a time, and keeps each only if running the model verifies it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

from onnxdoctor.core.diagnostics import NoteKind, Related
from onnxdoctor.core.settings import Selection
from onnxdoctor.examination.rules.runtime.run_failed import RUN_FAILED
from onnxdoctor.examination.state import Examination
from onnxdoctor.lint import fixer
from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.rules.suspect.training_mode import TRAINING_MODE
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.repair import faults
from onnxdoctor.repair.agreeing import Evidence, agreement
from onnxdoctor.repair.readings import ReadingChoice
from onnxdoctor.repair.reference import Reference
from onnxdoctor.repair.results import RepairStep, Tried
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.workspace import Feeds, OutOfTimeError, Workspace
from onnxdoctor.runtime.options import Watch
from onnxdoctor.support.wording import plural

MAX_PROBED = 20  # the most cures that are applied for faults which only a run or a probe finds
Finder = Callable[[Subject], list[Finding]]

_NO_CURE = "no edit of the model is known to cure this, and a guess is never written"
_ERASES = "the declaration may be the only sign of a missing part; --unsafe-fixes rewrites it"
_NEEDS_TRUTH = "the graph does not say what its source meant; --expect or --reference can tell"


@dataclass
class Repair:
    """A repair in progress: the current model, and the steps that led to it."""

    workspace: Workspace
    subject: Subject
    samples: Samples
    reference: Reference | None = None  # the right outputs and the gates, if there are any
    steps: list[RepairStep] = field(default_factory=list)
    has_new_sizes: bool = False  # whether a cure has freed a size that was traced as a number
    # Reasons why a cure that was applied may not have made the model right.
    doubts: list[str] = field(default_factory=list)
    feeds: Feeds | None = None  # inputs on which the original ran, used to time both models
    # The candidates that the search for a faster model has tried.
    tried: list[Tried] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why each finding could not be cured, by the finding's `_key`.
    _refusals: dict[tuple[object, ...], str] = field(default_factory=dict)
    _checked: dict[Model, list[Finding]] = field(default_factory=dict)

    def check(self, subject: Subject) -> list[Finding]:
        if subject.model not in self._checked:
            self._checked[subject.model] = faults.by_checking(self.workspace, subject)
        return self._checked[subject.model]

    @property
    def faults(self) -> list[Finding]:
        return self.check(self.subject)

    def take(self, subject: Subject, step: RepairStep) -> None:
        """Makes `subject` the current model, and records the step that produced it."""
        self.subject = subject
        self._checked = {
            model: found for model, found in self._checked.items() if model is subject.model
        }
        self.steps.append(step)

    def cure_by_checking(self) -> None:
        """Cures the faults that `check` finds without running the model."""
        self._fix_errors()
        for _ in range(fixer.MAX_ROUNDS):
            if not self._cure_one(self.check):
                break

    def cure_by_running(self, watch: Watch, *, only_curable: bool = False) -> Examination:
        """Cures the faults that a run and its probes find, and returns the run of the result.

        Raises CannotGenerateError.
        """

        @cache
        def examined(model: Model) -> Examination:
            self.workspace.progress("running the probes")
            subject = self.subject if model is self.subject.model else self.workspace.subject(model)
            run = partial(faults.by_running, self.workspace, subject, only_curable=only_curable)
            if len(self.samples.sources) == 1:
                return run(self.samples.sources[0], watch)
            # Of several samples, `examine` looks into the worst. But expected outputs, if there are
            # any, belong to the first, so that one is examined unless a sample fails or gives NaN
            # or Inf.
            worst = run(self.samples.source, Watch())
            is_spoilt = worst.samples and (worst.samples.failed or worst.samples.non_finite)
            return worst if is_spoilt or not watch.expect else run(self.samples.sources[0], watch)

        for _ in range(MAX_PROBED):
            if not self._cure_one(lambda subject: examined(subject.model).findings):
                break
            self.cure_by_checking()
        return examined(self.subject.model)

    def _cure_one(self, find: Finder) -> bool:
        """Applies the first cure that can be verified, and returns whether there was one.

        Training mode is cured first, since a random model cannot be compared with anything.
        """
        waiting = [
            f for f in find(self.subject) if callable(f.rule.cure) and _key(f) not in self._refusals
        ]
        return any(
            self._cure(f, find) for f in sorted(waiting, key=lambda f: f.rule is not TRAINING_MODE)
        )

    def refused(self, finding: Finding) -> Finding:
        """Returns the finding with a note that says why it was not repaired."""
        if finding.rule is RUN_FAILED and self._refusals:  # the other findings explain the failure
            return finding
        own = finding.rule.cure if isinstance(finding.rule.cure, str) else _NO_CURE
        reason = Related(
            f"not repaired: {self._refusals.get(_key(finding), own)}", kind=NoteKind.NOT_REPAIRED
        )
        return replace(finding, notes=(*finding.notes, reason), detail=None)

    def _fix_errors(self) -> None:
        """Applies the fixes of `check --fix --unsafe-fixes` to the errors, one rule at a time."""
        tried: set[str] = set()
        while name := next((n for n in self._fixable() if n not in tried), None):
            tried.add(name)
            settings = replace(self.workspace.settings, selection=(Selection((name,)),))
            erasing = [
                f for f in self.faults if f.rule.name == name and f.fix_kind and f.rule.erases(f)
            ]
            is_unasked = bool(erasing) and not self.workspace.allows_unsafe
            self._refusals |= {_key(finding): _ERASES for finding in erasing if is_unasked}
            model, fixed = fixer.fix(self.subject.model, settings, unsafe=not is_unasked)
            if not fixed:
                continue
            holds, text, _ = agreement(
                self.workspace, self.subject, Cure(model, name, ()), self.samples
            )
            if holds is False:  # None is accepted: an invalid model may not run at all
                self._refusals |= {_key(f): text for f in self.faults if f.rule.name == name}
                continue
            more = f", and {len(fixed) - 1:,} more" if len(fixed) > 1 else ""
            places = tuple(diagnostic.location for diagnostic in fixed)
            step = RepairStep(name, f"fixed: {fixed[0].message}{more}", text, fixed[0].help, places)
            self.take(self.workspace.subject(model), step)

    def _fixable(self) -> list[str]:
        return [
            f.rule.name for f in self.faults if f.rule.fix and faults.is_error(f, self.workspace)
        ]

    def _cure(self, finding: Finding, find: Finder) -> bool:
        assert callable(finding.rule.cure)
        self.workspace.progress(f"curing {finding.rule.name}")
        reason, objection = _NO_CURE, None
        try:
            choice = ReadingChoice(self.workspace, self.subject, self.reference)
            for cure in choice.cures(finding.rule.cure(self.subject, finding)):
                if self._is_worse(after := self.workspace.subject(cure.model), self.check):
                    continue
                if cure.risk and not self.workspace.allows_unsafe:
                    asked = f"--unsafe-fixes would have {cure.change}, but {cure.risk}"
                    objection = objection or asked
                elif not (evidence := self._verify(cure)).holds:
                    objection = objection or evidence.text
                elif _key(finding) not in map(_key, find(after)) and not self._is_worse(
                    after, find
                ):
                    self._accept(finding, cure, after, evidence)
                    return True
        except IncurableError as error:
            reason = str(error)
        except OutOfTimeError:
            self._refusals[_key(finding)] = "the time ran out in the search for a cure"
            raise
        self._refusals[_key(finding)] = objection or reason
        return False

    def _accept(self, finding: Finding, cure: Cure, after: Subject, evidence: Evidence) -> None:
        places = tuple(dict.fromkeys(node.location() for node in cure.nodes))
        notes = tuple(filter(None, (cure.risk, *cure.notes)))
        self.take(
            after,
            RepairStep(finding.rule.name, cure.change, evidence.text, finding.help, places, notes),
        )
        self.feeds = self.feeds or evidence.feeds
        self.has_new_sizes |= bool(cure.traced)
        self.doubts += [cure.doubt] if cure.doubt and not self.reference else []

    def _is_worse(self, after: Subject, find: Finder) -> bool:
        """Returns whether `after` has more errors than the current model.

        A target's errors are not counted, since curing one may only uncover its next.
        """
        old, new = (
            sum(faults.is_error(f, self.workspace) and not f.target for f in find(s))
            for s in (self.subject, after)
        )
        return new > old

    def _verify(self, cure: Cure) -> Evidence:
        if cure.differs:
            return Evidence(True, f"{cure.differs}, so its outputs are no measure")
        if not cure.is_guess:
            return agreement(self.workspace, self.subject, cure, self.samples)
        if self.reference is None:
            return Evidence(None, _NEEDS_TRUTH)
        if not self.reference.accuracy(cure.model).passes:
            return Evidence(False, "")  # no text: the cure gives one reason for all its guesses
        count = plural(len(self.samples.searched) + len(self.samples.held_out), "set")
        return Evidence(True, f"matches {self.reference.standard.against}, on {count} of inputs")


def _key(finding: Finding) -> tuple[object, ...]:
    """Returns a key that identifies a finding even after the model has been edited."""
    at = finding.at.first_output if isinstance(finding.at, Node) else None
    return finding.rule, at, finding.value, None if finding.rule.probe else finding.message
