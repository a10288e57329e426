"""The right outputs for a repair's samples, and the gates that a model must meet on them."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from onnxdoctor.comparison.harm import RUINED, excused, harm
from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.policy import (
    EXACT,
    FLOAT16,
    FLOAT16_AIM,
    Meaning,
    Policy,
    Precision,
    coarsest,
)
from onnxdoctor.comparison.samples import Comparator, without_padding
from onnxdoctor.comparison.side import ModelSide, Sample, Side, StoredSide, Values
from onnxdoctor.core.settings import Gates
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.results import Standard
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.verdicts import Accuracy, Verdict
from onnxdoctor.repair.workspace import Feeds, Workspace
from onnxdoctor.runtime.execution.runner import Outcome
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.wording import percent, series

HARMED = 2  # the number of samples, the worst ones, on which a search measures harm


class AnswerGate(Protocol):
    """Gates on the measures of the model's task. Its `str` describes them for the report."""

    def missed(self, side: Side, samples: Sequence[str]) -> Sequence[str]: ...


class NoTruthError(Exception):
    """The right outputs cannot be obtained. The message says why."""


@dataclass
class _CachedSide(Side):
    """The reference model, with its outputs cached on disk for the samples in `files`."""

    model: ModelSide
    files: dict[str, Path]
    against: str

    def run(self, sample: Sample) -> Outcome:
        file = self.files.get(sample.name)
        if file and file.exists():
            return Outcome(pickle.loads(file.read_bytes()))
        outcome = self.model.run(sample)
        if outcome.failure:
            on = f"the sample `{sample.name}`" if sample.name else "the inputs"
            raise NoTruthError(f"{self.against} does not run on {on}: {outcome.failure.message}")
        if file:
            file.write_bytes(pickle.dumps(outcome.values))
        return outcome

    def reruns(self, sample: Sample) -> Iterator[tuple[Values, Values]]:
        return self.model.reruns(sample)


class Reference:
    """Judges models against the right outputs.

    `truth` is a reference model, or the expected outputs for the only sample. `against` is what
    messages call it, such as "the reference".
    """

    def __init__(
        self,
        workspace: Workspace,
        subject: Subject,
        samples: Samples,
        truth: Model | Feeds,
        against: str,
        gates: Gates,
        answer_gate: AnswerGate | None = None,
        *,
        precision: Precision = EXACT,  # the precision that the model is being converted to
        is_ungated: bool = False,
    ) -> None:
        self._answer_gate, self.is_ungated = answer_gate, is_ungated and not answer_gate
        self._workspace, self.samples, self.truth, self._against = (
            workspace,
            samples,
            truth,
            against,
        )
        if isinstance(truth, Model):
            with workspace.side(truth, optimised=False, doubting=[Ending.REFUSED]) as side:
                samples.generate(subject, side)
        analysis, settings = subject.analysis, workspace.settings
        pair = Pair(
            analysis, analysis, gates=gates, configured=settings.gates, roles=settings.roles
        )
        outputs = subject.model.main.outputs if isinstance(truth, Model) else [*truth]
        self.policies = {name: self._adapted(pair.policy(name), precision) for name in outputs}
        self.measured: dict[Model, Accuracy] = {}
        self._files = {samples.name(n): workspace.folder / f"{id(self)}-{n}" for n in samples.kept}
        self._harmed: list[int] = []  # the worst samples of the first model that was judged

    def _adapted(self, rules: Policy, wanted: Precision) -> Policy:
        """Returns an output's comparison policy, adapted to a repair.

        Random outputs are compared, since both models get the same seed. Where the reference gives
        NaN, any value is accepted. A float16 model with no gate must stay within a share of the
        usual limit, FLOAT16_AIM, which leaves room for unseen inputs.
        """
        precision = coarsest(rules.precision, wanted)
        has_aim = precision.limit == FLOAT16.limit and rules.gates == Gates()
        return replace(
            rules,
            precision=precision,
            is_copy=precision.is_reduced,
            any_width=True,
            random=(None, None),
            zeros_count=not isinstance(self.truth, Model),
            nan_is_open=True,
            aim=FLOAT16_AIM if has_aim else 1.0,
        )

    @property
    def has_gates(self) -> bool:
        """Whether any gate applies: one that the user set, or the default of a lower precision."""
        return bool(self._answer_gate) or any(
            rules.is_copy or rules.gates != Gates() for rules in self.policies.values()
        )

    @property
    def standard(self) -> Standard:
        """What a model is measured against, its gates and the sample counts, for the report."""
        answers = (self.policies[name] for name in self._answers)
        words = dict.fromkeys(word for rules in answers for word in _in_words(rules))
        if self._answer_gate or self.is_ungated:  # either replaces the default gate
            own = (rules for rules in self.answer_policies.values() if rules.gates != Gates())
            words = dict.fromkeys(
                [
                    str(self._answer_gate or "none but the size"),
                    *(w for r in own for w in _in_words(r)),
                ]
            )
        counts = len(self.samples.searched), len(self.samples.held_out)
        return Standard(self._against, series(words) or "the usual tolerance", *counts)

    @property
    def answer_policies(self) -> dict[str, Policy]:
        return {name: self.policies[name] for name in self._answers}

    @property
    def _answers(self) -> list[str]:
        """The outputs that are not KV caches, or all of them if there are only caches."""
        policies = self.policies
        return [n for n in policies if policies[n].meaning is not Meaning.CACHE] or [*policies]

    def is_good_enough(self, model: Model) -> bool:
        """Returns whether a model is accurate enough to need no repair.

        A repair aims below the limit of the precision, but an existing model only has to meet the
        limit itself. If it meets only that, the limit becomes the gate from here on.
        """
        if self.accuracy(model).passes:
            return True
        strict, measured = self.policies, self.measured
        self.policies, self.measured = {n: replace(r, aim=1.0) for n, r in strict.items()}, {}
        if self.policies == strict or not self.accuracy(model).passes:
            self.policies, self.measured = strict, measured
        return self.accuracy(model).passes

    def accuracy(self, model: Model) -> Accuracy:
        """Judges a model on the searched and on the held-out samples. The result is cached."""
        if model not in self.measured:
            with self._workspace.as_deployed(model) as side:
                parts = (self.samples.searched, self.samples.held_out)
                self.measured[model] = Accuracy(*(self.verdict(side, part) for part in parts))
        return self.measured[model]

    def verdict(self, side: Side, numbers: Sequence[int], *, with_margin: bool = False) -> Verdict:
        """Judges a model on the samples with these numbers.

        A search passes `with_margin` to aim a little past the gate, which leaves room for the
        held-out samples.
        """
        with self._right() as right:
            comparator = Comparator(right, side, self.policies)
            comparator.run(map(self.samples.__getitem__, numbers))
        if comparator.failed and (failure := comparator.failed.failure):
            return Verdict({}, failure.message)
        if not self._harmed:
            ranks = {n: comparator.ranks[self.samples.name(n)] for n in numbers}
            self._harmed = sorted(numbers, key=ranks.__getitem__, reverse=True)[:HARMED]
        outputs = comparator.outputs(with_margin=with_margin) if numbers else {}
        if self._answer_gate or self.is_ungated:
            outputs = {name: excused(found) for name, found in outputs.items()}
        names = [*map(self.samples.name, numbers)]
        missed = self._answer_gate.missed(side, names) if self._answer_gate and names else ()
        return Verdict(outputs, missed=tuple(missed))

    def harm(self, side: Side) -> float:
        """Returns a model's error on the worst samples as one number, for a search to minimise."""
        total = 0.0
        for number in self._harmed or self.samples.searched[:HARMED]:
            sample, expected = self.samples[number], self.expected(number)
            actual = side.run(sample).values
            for name in self._answers:
                rules = self.policies[name]
                pair = (without_padding(run[name], sample) for run in (actual, expected))
                by_choices = rules.gates.min_top1 is not None
                total += (
                    harm(next(pair), next(pair), rules, by_choices=by_choices) if actual else RUINED
                )
        return total

    def expected(self, number: int) -> Feeds:
        with self._right() as right:
            return right.run(self.samples[number]).values

    @contextmanager
    def _right(self) -> Iterator[Side]:
        if not isinstance(self.truth, Model):
            yield StoredSide(self.truth)
            return
        with self._workspace.side(self.truth, optimised=False, doubting=[Ending.REFUSED]) as side:
            yield _CachedSide(side, self._files, self._against)


def _in_words(rules: Policy) -> Iterator[str]:
    gates = rules.gates
    if gates == Gates() and rules.is_copy:
        gates = Gates(max_error=rules.aim * rules.precision.limit)
    if gates.min_top1 is not None:
        yield f"top-1 agreement of {percent(gates.min_top1)} or more"
    if gates.min_cosine is not None:
        yield f"a cosine of {gates.min_cosine:g} or more"
    if gates.max_error is not None:
        yield f"an error of {percent(gates.max_error)} at most"
