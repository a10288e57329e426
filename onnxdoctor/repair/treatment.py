"""One model's repair, from the first check to the figures before and after."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from onnxdoctor.core.settings import Gates
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.lint.rules.suspect.old_semantics import OLD_SEMANTICS
from onnxdoctor.model import writer
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.repair import faults
from onnxdoctor.repair.curing import Patient
from onnxdoctor.repair.float16.planning import mixed_models
from onnxdoctor.repair.lab import Feeds, OutOfTimeError
from onnxdoctor.repair.quantised.planning import restored_models
from onnxdoctor.repair.results import Figures, Step
from onnxdoctor.repair.work import Work, in_float16, in_integers
from onnxdoctor.repair.yardstick import NoTruthError, Verdict, Yardstick
from onnxdoctor.runtime.examination import Examination
from onnxdoctor.runtime.inputs.choose import CannotGenerateError
from onnxdoctor.runtime.options import Watch
from onnxdoctor.runtime.precision.halves import HalfModel
from onnxdoctor.runtime.precision.trial import HARMLESS
from onnxdoctor.runtime.rules.runtime.not_repaired import NOT_REPAIRED
from onnxdoctor.runtime.storage import files

FLOAT16_GATE, QUANTISED_GATE = Gates(max_error=0.01), Gates(max_error=0.05)  # if the user has none
TIMED_RUNS = 3


class Goal(NamedTuple):
    gates: Gates
    in_float16: bool
    truth: Model | Feeds | None  # the reference, or the expected outputs


class Accuracy(NamedTuple):
    searched: Verdict
    held_out: Verdict | None

    @property
    def passes(self) -> bool:
        """Held-out samples on which nothing could be compared say nothing either way."""
        is_silent = not (self.held_out and (self.held_out.outputs or self.held_out.failure))
        return self.searched.passes and (is_silent or bool(self.held_out and self.held_out.passes))

    @property
    def shortfall(self) -> str:
        if self.searched.passes and self.held_out:
            return f"on the held-out samples, {self.held_out.shortfall}"
        return self.searched.shortfall


@dataclass
class Treatment:
    patient: Patient
    goal: Goal
    problems: list[Finding] = field(default_factory=list)  # of the repair itself
    notes: list[str] = field(default_factory=list)
    yardstick: Yardstick | None = None
    examination: Examination | None = None  # of the result
    after: Figures | None = None
    _accuracies: dict[Model, Accuracy] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._lab, self._original = self.patient.lab, self.patient.subject.model
        self._has_gates = self.goal.gates != Gates() or bool(self._lab.settings.gates)
        self.before = Figures(writer.stored_size(self._original))

    def carry_out(self) -> None:
        try:
            self._treat()
        except OutOfTimeError:
            best = self._accuracies.get(self.patient.subject.model)
            reached = f"; {best.shortfall}" if best and not best.passes else ""
            self._give_up(
                f"the time ran out before the result was verified{reached}", "raise --timeout"
            )
        except NoTruthError as error:
            self._give_up(str(error), "give inputs that it runs on, with --samples")
        except CannotGenerateError as error:
            cause = "the input `{}` cannot be generated: {}".format(*error.args)
            self._give_up(cause, "give it with --input or --samples")
        for doubt in self.patient.doubts:
            self._give_up(
                doubt, "export it again in eval mode, or take this model with --best-effort"
            )
        self.before = self._with_accuracy(self.before, self._original)
        if self.patient.steps:
            model = self.patient.subject.model
            self.after = self._with_accuracy(
                self.after or Figures(writer.stored_size(model)), model
            )

    def _treat(self) -> None:
        patient, truth = self.patient, self.goal.truth
        if truth is not None:
            self.yardstick = patient.yardstick = self._yardstick(truth, self._default_gates())
        patient.cure_by_checking()
        if any(faults.is_error(finding, self._lab) for finding in patient.faults):
            return
        if self._restore_precision():
            patient.cure_by_checking()
        self.examination = patient.cure_by_running(self._watch())
        self._lab.require_time()
        self._measure()

    @property
    def _is_quantised(self) -> bool:
        return any(map(is_quantised, self._original.operators))

    def _default_gates(self) -> Gates:
        if self._is_quantised:
            return QUANTISED_GATE
        return (
            FLOAT16_GATE
            if self.goal.in_float16 or HalfModel(self.patient.subject.analysis)
            else Gates()
        )

    def _yardstick(
        self, truth: Model | Feeds, default: Gates, against: str | None = None
    ) -> Yardstick:
        against = against or (
            "the reference" if isinstance(truth, Model) else "the expected outputs"
        )
        gates = self.goal.gates if self._has_gates else default
        return Yardstick(
            self._lab, self.patient.subject, self.patient.samples, truth, against, gates
        )

    def _restore_precision(self) -> bool:
        """Whether it changed the model."""
        subject, truth, count = self.patient.subject, self.goal.truth, len(self.patient.steps)
        if self.yardstick and self._is_quantised and isinstance(truth, Model):
            if not self._accuracy(subject.model).passes:
                self._take_first(restored_models(self._lab, subject, truth, self.yardstick))
        elif self._is_quantised:
            self.notes.append("the accuracy of a quantised model is judged only with --reference")
        subject, converts = self.patient.subject, self.goal.in_float16
        if (half := HalfModel(subject.analysis)) or converts:
            exact = half.rounding(()) if half else subject.model
            self.yardstick = self.yardstick or self._yardstick(
                exact, FLOAT16_GATE, "the model in float32"
            )
            if converts or self._is_spoilt(subject.model):
                self._take_first(
                    mixed_models(self._lab, subject, self.yardstick, converts=converts)
                )
        return len(self.patient.steps) > count

    def _is_spoilt(self, model: Model) -> bool:
        """Without a gate, only by more than `run` lets pass."""
        found = self._accuracy(model)
        errors = [c.error for verdict in found if verdict for c in verdict.outputs.values()]
        if not found.passes and not self._has_gates and errors and max(errors) <= HARMLESS:
            self._accuracies.clear()
            self.yardstick = self.yardstick and self.yardstick.with_gates(Gates(max_error=HARMLESS))
        return not self._accuracy(model).passes

    def _take_first(self, candidates: Iterator[tuple[Model, Step]]) -> None:
        """That passes. Each is the best so far, for when the time runs out."""
        patient, count, has_seen = self.patient, len(self.patient.steps), False
        with closing(candidates):  # type: ignore[type-var]
            for model, step in candidates:
                self._lab.progress("verifying the result")
                found = self._accuracy(model)
                del patient.steps[count:]
                evidence = f"{'meets' if found.passes else 'misses'} the gate"
                notes = [
                    "an earlier choice failed on the held-out samples, so they had a say"
                ] * has_seen
                patient.take(
                    self._lab.subject(model), step._replace(evidence=evidence, notes=(*notes,))
                )
                if found.passes:
                    break
                has_seen |= found.searched.passes

    def _accuracy(self, model: Model) -> Accuracy:
        assert self.yardstick is not None
        if model not in self._accuracies:
            samples = self.patient.samples
            with self._lab.as_deployed(model) as run:
                searched = self.yardstick.verdict(run, samples.searched)
                held_out = (
                    self.yardstick.verdict(run, samples.held_out) if samples.held_out else None
                )
            self._accuracies[model] = Accuracy(searched, held_out)
        return self._accuracies[model]

    def _watch(self) -> Watch:
        """Where outputs must be the same, `run` can say which node makes them differ."""
        if not self.patient.yardstick or self._has_gates or self._default_gates() != Gates():
            return Watch()
        files.save(
            file := self._lab.folder / "expected", self.patient.yardstick.expected(0), "output"
        )
        return Watch(file)

    def _measure(self) -> None:
        model, found = self.patient.subject.model, self.examination
        is_explained = found and any(faults.is_error(f, self._lab) for f in found.findings)
        if self.yardstick and not (accuracy := self._accuracy(model)).passes and not is_explained:
            cure = "lower the gate, or take this model with --best-effort"
            self._give_up(f"the gate is not met: {accuracy.shortfall}", cure)
        if not self.patient.steps or not found:
            return
        self._lab.progress("measuring the model before and after")
        if self.yardstick and self.yardstick.truth is not self._original:
            self._accuracy(self._original)
        feeds = self.patient.feeds or found.inputs.values
        self.before, self.after = (self._figures(form, feeds) for form in (self._original, model))

    def _figures(self, model: Model, feeds: Feeds) -> Figures:
        with self._lab.runner(model) as runner:
            outcomes = [first := runner.run(feeds)]
            outcomes += (runner.run(feeds) for _ in range(0 if first.failure else TIMED_RUNS))
        seconds = min(
            (outcome.seconds for outcome in outcomes if not outcome.failure), default=None
        )
        work = Work(model, feeds)
        return Figures(
            writer.stored_size(model),
            seconds,
            float16_share=work.share(in_float16),
            integer_share=work.share(in_integers),
        )

    def _with_accuracy(self, figures: Figures, model: Model) -> Figures:
        if (found := self._accuracies.get(model)) is None:
            return figures
        held_out = found.held_out and found.held_out.outputs
        return figures._replace(outputs=found.searched.outputs or None, held_out=held_out or None)

    def _give_up(self, message: str, cure: str) -> None:
        self.problems.append(Finding(NOT_REPAIRED, message, cure))

    @property
    def left(self) -> list[Finding]:
        """Each with the reason, if it keeps the model from being written."""
        patient, seen = self.patient, self.examination.findings if self.examination else []
        places = {(finding.rule, finding.at, finding.value) for finding in seen}
        found = [*seen, *(f for f in patient.faults if (f.rule, f.at, f.value) not in places)]
        accuracy = self._accuracies.get(patient.subject.model)
        if (
            patient.yardstick and accuracy and accuracy.passes
        ):  # so the old meaning is the right one
            found = [finding for finding in found if finding.rule is not OLD_SEMANTICS]
        left = (
            patient.refused(f) if faults.blocks(f, self._lab) and not f.unchecked else f
            for f in found
        )
        return [*self.problems, *left]
