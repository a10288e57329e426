"""Looks for the cause once two sides differ: a node, an optimiser pass, or a loss of precision."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from onnxdoctor.comparison.locate import optimiser
from onnxdoctor.comparison.policy import Meaning, Policy
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import StoredSide
from onnxdoctor.core.comparison import agree
from onnxdoctor.diff.accuracy import sensitivity
from onnxdoctor.diff.accuracy.causes import causes
from onnxdoctor.diff.results import Discrepancy, Divergence, Sensitivity
from onnxdoctor.diff.running.locating import Survey, locate
from onnxdoctor.diff.running.measuring import CannotWatchError
from onnxdoctor.diff.running.paired import PairedRun
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.execution import Execution, run_all
from onnxdoctor.runtime.runner import Ending
from onnxdoctor.support.log import log

MAX_EXPLAINED = 5  # of the costliest nodes


@dataclass
class Explanation:
    paired: PairedRun
    notes: list[str] = field(default_factory=list)
    causes: list[Finding] = field(default_factory=list)  # in the second model
    _survey: Survey | None = None  # which `divergence` and `sensitivity` share

    @property
    def _wrong(self) -> list[str]:
        """The outputs whose values or forms differ."""
        return [
            name
            for name, found in self.paired.outputs.items()
            if found.match is False and found.aspect not in ("run", "randomness")
        ]

    def divergence(self) -> tuple[Divergence, tuple[str, ...]]:
        """Where the results part, and the optimiser passes that are the cause."""
        paired, wrong = self.paired, self._wrong
        failures = [o.failure for o in (paired.worst.expected, paired.worst.actual) if o.failure]
        is_one_sided = len(failures) == 1 and failures[0].ending is not Ending.TIMEOUT
        if not wrong and not (paired.pair.is_one_model and is_one_sided):
            return Divergence(), ()
        log.info("looking for the first node at which the results part")
        a, b = paired.execution(0), paired.execution(1)
        if not paired.pair.is_one_model:
            return self._locate(a.unoptimised(), b.unoptimised(), wrong), ()
        is_first = a.backend.optimisation_level > b.backend.optimisation_level
        side, agrees = a if is_first else b, partial(self._agrees, is_first=is_first)
        if side.backend.optimisation_level and agrees(side.unoptimised()):
            passes = optimiser.guilty_passes(side, agrees)
            if not passes:
                self.notes.append("an optimisation is the cause, but none that is known by name")
            return self._bisected(wrong or [*paired.outputs]), passes
        found = self._locate(a, b, wrong)
        if wrong and found.first is None:
            self.notes.clear()
            return self._bisected(wrong), ()
        return found, ()

    def _bisected(self, wrong: list[str]) -> Divergence:
        paired = self.paired
        found = optimiser.bisect_nodes(paired.execution(0), paired.execution(1), paired.pair, wrong)
        if found is None:
            return Divergence()
        node, name, verdict = found
        place = node.location(name if name in node.outputs else None)
        return Divergence(Discrepancy(place, place, verdict.error, reason=verdict.reason))

    def _agrees(self, side: Execution, *, is_first: bool) -> bool:
        """Whether the outputs match with this in the place of one side."""
        [outcome], (sample, expected, actual, _) = run_all(side), self.paired.worst
        outcomes = (outcome, actual) if is_first else (expected, outcome)
        first, second = (StoredSide(o.values, self.paired.sides[0]) for o in outcomes)
        with self.paired.sides[0]:
            comparator = Comparator(first, second, self.paired.comparator.policies)
            return not outcome.failure and agree(comparator.run([sample]).outputs()) is not False

    def _locate(self, a: Execution, b: Execution, wrong: list[str]) -> Divergence:
        if not wrong:
            return Divergence()
        try:
            self._survey = Survey(self.paired.static.weights, a, b, self.paired.pair, wrong)
            found = locate(self._survey)
        except CannotWatchError as error:
            self.notes.append(f"the inner values could not be compared: {error}")
            return Divergence()
        if found.first is None:
            self.notes.append(
                "no node differs when the models run unoptimised; try `diff` on each alone, "
                "with --optimization none --optimization all"
            )
        return found

    def sensitivity(self) -> Sensitivity:
        paired, is_wrong = self.paired, bool(self._wrong)
        is_wanted = (is_wrong or paired.feeder.source.samples) and not paired.worst.failure
        if not is_wanted or not paired.pair.second_is_coarser or not (judged := self._judged()):
            return Sensitivity()
        log.info("measuring what each node of lower precision costs the outputs")
        sides = paired.execution(0).unoptimised(), paired.execution(1).unoptimised()
        samples = paired.worst_samples(sensitivity.MAX_SAMPLES)
        feeds = ((sample.feeds, paired.sides[1].feeds(sample.feeds)) for sample in samples)
        try:
            survey = self._survey or Survey(paired.static.weights, *sides, paired.pair, judged)
            if not (suspects := sensitivity.suspects_of(survey)):
                return Sensitivity()
            found = sensitivity.rank(survey, suspects, feeds, judged)
            costliest = [cost.b for cost in found.costs[:MAX_EXPLAINED]] if is_wrong else []
            own = len(sides[1].model.main.nodes)  # the survey may have added some
            self.causes += causes(
                [s for s in suspects if s.b.location() in costliest], survey.b, own
            )
        except CannotWatchError as error:
            self.notes.append(f"the nodes could not be ranked: {error}")
            return Sensitivity()
        return found

    def _judged(self) -> dict[str, Policy]:
        """The outputs that fail, or else all. Scores come first, and KV caches last."""
        outputs, policies = self.paired.outputs, self.paired.comparator.policies
        measured = [name for name, found in outputs.items() if found.is_measured]
        names = [name for name in measured if outputs[name].match is False] or measured
        scores = [name for name in names if policies[name].meaning is Meaning.SCORES]
        answers = [name for name in names if policies[name].meaning is not Meaning.CACHE]
        return {name: policies[name] for name in scores or answers or names}
