"""Carries out one model's repair, from the first check to the figures before and after."""

from __future__ import annotations

from dataclasses import dataclass, field

from onnxdoctor.core import catalogue
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.speed import Speed
from onnxdoctor.examination.rules.probes.sizes import SIZES
from onnxdoctor.examination.rules.runtime.generated_inputs import GENERATED_INPUTS
from onnxdoctor.examination.rules.runtime.not_repaired import NOT_REPAIRED
from onnxdoctor.examination.state import Examination
from onnxdoctor.inference.blame import Baked, Held
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.operators.not_checked import NOT_CHECKED
from onnxdoctor.lint.rules.suspect.baked_in_size import BAKED_IN_SIZE
from onnxdoctor.lint.rules.suspect.old_semantics import OLD_SEMANTICS
from onnxdoctor.model import writer
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.repair import faults
from onnxdoctor.repair.curing import Repair
from onnxdoctor.repair.deploying import deployments
from onnxdoctor.repair.fixing_sizes import fix_sizes
from onnxdoctor.repair.goal import Goal
from onnxdoctor.repair.measuring import ORIGINAL, REFERENCE, Measurement
from onnxdoctor.repair.precision import has_integers, is_about_precision, restore_precision
from onnxdoctor.repair.reference import NoTruthError, Reference
from onnxdoctor.repair.results import Deployment, Figures
from onnxdoctor.repair.speed import contest
from onnxdoctor.repair.speed.planning import speed_up
from onnxdoctor.repair.verdicts import Accuracy
from onnxdoctor.repair.workspace import Feeds, OutOfTimeError
from onnxdoctor.runtime.inputs.choose import CannotGenerateError
from onnxdoctor.runtime.options import InMemory, Watch
from onnxdoctor.support.wording import byte_size


@dataclass
class Treatment:
    repair: Repair
    goal: Goal
    examination: Examination | None = None  # the run and the probes of the repaired model
    speeds: dict[str, Speed] = field(default_factory=dict)
    # Whether the source model has traced sizes too; see `_note_inherited_sizes`.
    _inherits_sizes: bool = False
    targets: list[Deployment] = field(default_factory=list)
    _slowness: list[Finding] = field(default_factory=list)
    # The reasons why the repair itself failed.
    _problems: list[Finding] = field(default_factory=list)
    _figures: dict[Model, Figures] = field(default_factory=dict)

    def carry_out(self) -> None:
        try:
            self._treat()
        except OutOfTimeError:
            best = self._accuracy(self.repair.subject.model)
            reached = f"; {best.shortfall}" if best and not best.passes else ""
            self._give_up(
                f"the time ran out before the result was verified{reached}", "raise --timeout"
            )
        except NoTruthError as error:
            self._give_up(str(error), "give inputs that it runs on, with --samples")
        except CannotGenerateError as error:
            cause = "the input `{}` cannot be generated: {}".format(*error.args)
            self._give_up(cause, "give it with --input or --samples")
        for doubt in self.repair.doubts:
            self._give_up(
                doubt, "export it again in eval mode, or take this model with --best-effort"
            )

    def _treat(self) -> None:
        repair, goal = self.repair, self.goal
        workspace, original, watch = repair.workspace, repair.subject.model, Watch()
        if goal.truth is not None:
            against = "the reference" if isinstance(goal.truth, Model) else "the expected outputs"
            repair.reference = reference = Reference(
                workspace,
                repair.subject,
                repair.samples,
                goal.truth,
                against,
                goal.gates,
                goal.answer_gate,
                precision=goal.precision,
                is_ungated=goal.is_ungated,
            )
            # With exact outputs to expect, a run can name the node that differs.
            if not reference.has_gates:
                watch = Watch(InMemory(against, reference.expected(0)))
        self._note_inherited_sizes()
        repair.cure_by_checking()
        if goal.sizes != Pins():  # after the cures, since the model may need them at these sizes
            self._problems += fix_sizes(repair, goal.sizes)
            if self._problems:
                return
            repair.cure_by_checking()
        if any(faults.is_error(finding, workspace) for finding in repair.faults):
            return
        if is_about_precision(goal, repair.subject) or goal.times_candidates:
            # Cure first: a search may take this model as its reference, and would preserve a fault.
            repair.cure_by_running(watch, only_curable=True)
            restore_precision(repair, goal)
            if goal.times_candidates:
                speed_up(repair, goal)
            repair.cure_by_checking()
        found = repair.cure_by_running(watch)
        workspace.require_time()
        self.examination = found
        self._measure(original, found)
        if not any(map(self.blocks, self.left)):
            for deployment, finding in deployments(repair):
                self.targets.append(deployment)
                self._problems += [finding] if finding else []

    def _note_inherited_sizes(self) -> None:
        """Notes whether traced sizes that cannot be cured should stay warnings.

        They do if the user asked for speed or another precision and the source model has them too:
        that user did not ask for sizes that never worked.
        """
        repair, goal = self.repair, self.goal
        is_restored = isinstance(goal.truth, Model) and has_integers(repair.subject.model)
        if goal.times_candidates or goal.in_float16 or is_restored:
            truth = goal.truth if isinstance(goal.truth, Model) else None
            source = repair.workspace.subject(truth) if truth else repair.subject
            self._inherits_sizes = any(f.rule is BAKED_IN_SIZE for f in repair.check(source))

    def blocks(self, finding: Finding) -> bool:
        """Returns whether a model with this finding counts as not repaired."""
        workspace = self.repair.workspace
        is_inherited = self._inherits_sizes and finding.rule in (BAKED_IN_SIZE, SIZES)
        return (
            faults.is_error(finding, workspace)
            if is_inherited
            else faults.blocks(finding, workspace)
        )

    def _measure(self, original: Model, found: Examination) -> None:
        """Checks the result against the gate and the other goals, and then times it."""
        repair = self.repair
        workspace, model, reference = repair.workspace, repair.subject.model, repair.reference
        is_explained = any(faults.is_error(finding, workspace) for finding in found.findings)
        if reference and not (accuracy := reference.accuracy(model)).passes and not is_explained:
            cure = "lower the gate"
            if repair.steps:
                cure += ", or take this model with --best-effort"
            self._give_up(f"the gate is not met: {accuracy.shortfall}", cure)
        if self.goal.max_size and (size := writer.stored_size(model)) > self.goal.max_size:
            over = f"{byte_size(size)} is over --max-size, {byte_size(self.goal.max_size)}"
            self._give_up(f"no model was found that is small enough: {over}", "raise --max-size")
        if self.goal.in_int8 and not has_integers(model):
            if any(candidate.ratio for candidate in repair.tried):
                cure = "lower the gate, as with --min-top1, --min-cosine or --max-error"
                self._give_up("no int8 model was found that meets the gate", cure)
            else:
                cure = "give three or more --samples for convolutions, and a model in float32"
                self._give_up("no layer of the model could be quantised", cure)
        unproven = (f for f in found.findings if f.rule in (NOT_CHECKED, GENERATED_INPUTS))
        if repair.has_new_sizes and (doubt := next(unproven, None)):
            cure = "export it again with dynamic sizes, or take this model with --best-effort"
            self._give_up(f"it is not shown to work at other sizes: {doubt.message}", cure)
        if repair.steps and reference and reference.truth is not original:
            reference.accuracy(original)
        self._time(original, repair.feeds or found.inputs.values)

    def _time(self, original: Model, feeds: Feeds) -> None:
        """Times the result against the original and the reference, and collects speed warnings.

        The speed rules run even if nothing was changed, so that a slow model does not seem healthy.
        """
        repair, goal = self.repair, self.goal
        workspace, subject, settings = repair.workspace, repair.subject, repair.workspace.settings
        others = {ORIGINAL: original} if repair.steps else {}
        others |= {REFERENCE: goal.truth} if isinstance(goal.truth, Model) else {}
        found = engine.checked(subject, catalogue.in_family("speed"), settings)
        if others:
            workspace.progress("timing the model before and after")
            measurement = Measurement(workspace, subject.model, others, feeds)
            measurement.take(*(contest.PATIENCE, contest.MARGIN) if goal.is_for_speed else ())
            self._figures = {form: measurement.figures(form) for form in {original, subject.model}}
            self.speeds = measurement.speeds
            found += measurement.warnings(was_for_speed=goal.times_candidates)
        self._slowness = [
            finding
            for finding in found
            if catalogue.is_selected(finding.rule, settings)
            and engine.severity_of(finding, settings) is not Severity.INFO
        ]

    def _accuracy(self, model: Model) -> Accuracy | None:
        """Returns a model's accuracy if it has already been measured. Nothing is run."""
        return self.repair.reference.measured.get(model) if self.repair.reference else None

    def _is_settled_by_outputs(self, finding: Finding) -> bool:
        """Returns whether the right outputs of the model show this suspicion to be unfounded.

        They settle the meaning of an old operator, and, once the sizes are cured, that an index
        which looked traced is a constant.
        """
        holder = finding.detail.holder if isinstance(finding.detail, Baked) else None
        is_index = holder is not None and holder.held is Held.INDEX and self.repair.has_new_sizes
        return finding.rule is OLD_SEMANTICS or is_index

    def _give_up(self, message: str, cure: str) -> None:
        self._problems.append(Finding(NOT_REPAIRED, message, cure))

    def figures(self, model: Model) -> Figures:
        figures = self._figures.get(model) or Figures(writer.stored_size(model))
        if (found := self._accuracy(model)) is None:
            return figures
        searched, held_out = (verdict.outputs or None for verdict in found)
        return figures._replace(outputs=searched, held_out=held_out)

    @property
    def left(self) -> list[Finding]:
        """The findings that remain. Each that blocks the repair says why it was not cured."""
        repair, seen = self.repair, self.examination.findings if self.examination else []
        places = {(finding.rule, finding.at, finding.value) for finding in seen}
        found = [*seen, *(f for f in repair.faults if (f.rule, f.at, f.value) not in places)]
        accuracy = self._accuracy(repair.subject.model)
        if self.goal.truth is not None and accuracy and accuracy.passes:
            found = [f for f in found if not self._is_settled_by_outputs(f)]
        left = (repair.refused(f) if self.blocks(f) and not f.unchecked else f for f in found)
        known = {finding.identity for finding in found}
        return [*self._problems, *left, *(f for f in self._slowness if f.identity not in known)]
