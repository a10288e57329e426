"""Looks for the cause once two sides differ: a node, an optimiser pass, or a loss of precision."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from onnxdoctor.comparison.locate import optimiser
from onnxdoctor.comparison.policy import Meaning, Policy
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import StoredSide
from onnxdoctor.core.comparison import agree
from onnxdoctor.diff.accuracy.blaming import Blaming
from onnxdoctor.diff.accuracy.sensitivity import Onward
from onnxdoctor.diff.results import Discrepancy, Divergence, Sensitivity
from onnxdoctor.diff.running.locating import Survey, locate
from onnxdoctor.diff.running.measuring import CannotWatchError
from onnxdoctor.diff.running.paired import PairedRun
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.execution.run import Execution, run_all
from onnxdoctor.runtime.execution.runner import Ending
from onnxdoctor.support.log import log


@dataclass
class Explanation:
    paired: PairedRun
    onward: Onward | None = None
    progress: Callable[[str], None] = lambda _: None
    notes: list[str] = field(default_factory=list)
    # The reasons why the second model's quantised values lose accuracy.
    causes: list[Finding] = field(default_factory=list)
    _survey: Survey | None = None  # made by `divergence`, and reused by `sensitivity`

    @property
    def _wrong(self) -> list[str]:
        """The names of the outputs that differ in their values, shape or type."""
        return [
            name
            for name, found in self.paired.outputs.items()
            if found.match is False and found.aspect not in ("run", "randomness")
        ]

    def divergence(self) -> tuple[Divergence, tuple[str, ...]]:
        """Finds where the two sides start to differ, and any optimiser passes that cause it."""
        paired, wrong = self.paired, self._wrong
        failures = [o.failure for o in (paired.worst.expected, paired.worst.actual) if o.failure]
        is_one_sided = len(failures) == 1 and failures[0].ending is not Ending.TIMEOUT
        if not wrong and not (paired.pair.is_one_model and is_one_sided):
            return Divergence(), ()
        log.info("looking for the first node at which the results part")
        self.progress("looking for the first node at which the results part")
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
        """Whether the outputs agree on the worst sample when `side` replaces one of the sides."""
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
        blaming = Blaming(paired, judged, self.onward, self.progress, self._survey)
        try:
            found, causes = blaming.rank(with_causes=is_wrong)
        except CannotWatchError as error:
            self.notes.append(f"the nodes could not be ranked: {error}")
            return Sensitivity()
        self.causes += causes
        is_of_scores = all(rules.meaning is Meaning.SCORES for rules in judged.values())
        return found if self.onward or is_of_scores else found._replace(divergence=None)

    def _judged(self) -> dict[str, Policy]:
        """Chooses the outputs by which nodes are ranked: those that differ, or all if none does.

        If some of them hold scores, only those are used. KV caches are used only if there is
        nothing else.
        """
        outputs, policies = self.paired.outputs, self.paired.comparator.policies
        measured = [name for name, found in outputs.items() if found.is_measured]
        names = [name for name in measured if outputs[name].match is False] or measured
        scores = [name for name in names if policies[name].meaning is Meaning.SCORES]
        answers = [name for name in names if policies[name].meaning is not Meaning.CACHE]
        return {name: policies[name] for name in scores or answers or names}
