"""Runs two sides, compares their outputs and, if they differ, looks for the cause."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from onnxdoctor.comparison.locate import optimiser
from onnxdoctor.comparison.pair import Judge
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.diff.results import ON_GENERATED_INPUTS, Discrepancy, Divergence
from onnxdoctor.diff.running.feeding import Feeder, Feeds
from onnxdoctor.diff.running.locating import Survey, locate
from onnxdoctor.diff.running.measuring import CannotWatchError
from onnxdoctor.diff.stored import Weights
from onnxdoctor.runtime.execution import Execution, run_all
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.precision.halves import HalfModel
from onnxdoctor.runtime.runner import Ending, Outcome, Runner
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.wording import quoted


@dataclass
class PairedRun:
    weights: Weights  # with the alignment
    a: Execution
    b: Execution
    judge: Judge
    outcomes: tuple[Outcome, Outcome]
    feeds: Feeds
    notes: list[str] = field(default_factory=list)
    survey: Survey | None = None  # once `explain` has made it

    @property
    def outputs(self) -> dict[str, Comparison]:
        return self._judged(*self.outcomes)

    def caveats(self) -> Iterator[str]:
        """What the user should know of the inputs."""
        if self.feeds.misfit:
            yield self.feeds.misfit
        if made_up := self.feeds.made_up:
            yield f"only the second model takes {quoted(made_up)}, so it got generated values"
        if self.a.in_half or self.b.in_half:
            yield "every float16 value is rounded between nodes, as on a GPU"
        endings = {outcome.failure.ending for outcome in self.outcomes if outcome.failure}
        if self.feeds.generated and Ending.REFUSED not in endings:
            yield ON_GENERATED_INPUTS

    def _judged(self, a: Outcome, b: Outcome) -> dict[str, Comparison]:
        alignment, found = self.weights.alignment, {}
        for op in alignment.a.outputs:
            if op.partner is None:
                found[op.name] = Comparison(doubt="the second model does not have it")
            elif a.failure or b.failure or self.feeds.misfit:
                found[op.name] = Comparison(doubt="")
            else:
                names = op.name, op.partner.name
                found[op.name] = self.judge.output(names, a.values[op.name], b.values[names[1]])
        added = (op.name for op in alignment.b.outputs if op.partner is None)
        return dict.fromkeys(added, Comparison(doubt="the first model does not have it")) | found

    def explain(self, outputs: dict[str, Comparison]) -> tuple[Divergence, tuple[str, ...]]:
        """Where the results part, and the optimiser passes that are the cause."""
        wrong = [name for name, output in outputs.items() if output.match is False]
        a, b = self.a, self.b
        if a.model is not b.model:
            return self._locate(a.unoptimised(), b.unoptimised(), wrong), ()
        failures = [outcome.failure for outcome in self.outcomes if outcome.failure]
        if len(failures) == 1 and failures[0].ending is not Ending.TIMEOUT:
            suspects = [*outputs]
        elif not (suspects := wrong):
            return Divergence(), ()
        is_first = a.backend.optimisation_level > b.backend.optimisation_level
        side, agrees = a if is_first else b, partial(self._agrees, is_first=is_first)
        if side.backend.optimisation_level and agrees(side.unoptimised()):
            passes = optimiser.guilty_passes(side, agrees)
            if not passes:
                self.notes.append("an optimisation is the cause, but none that is known by name")
            return self._bisected(suspects), passes
        found = self._locate(a, b, wrong)
        if wrong and found.first is None:
            self.notes.clear()
            return self._bisected(wrong), ()
        return found, ()

    def _bisected(self, wrong: list[str]) -> Divergence:
        found = optimiser.bisect_nodes(self.a, self.b, self.judge, wrong)
        if found is None:
            return Divergence()
        node, name, verdict = found
        place = node.location(name if name in node.outputs else None)
        return Divergence(Discrepancy(place, place, verdict.error, reason=verdict.reason))

    def _agrees(self, side: Execution, *, is_first: bool) -> bool:
        """Whether the outputs match with this in the place of one side."""
        [outcome] = run_all(side)
        pair = (outcome, self.outcomes[1]) if is_first else (self.outcomes[0], outcome)
        verdicts = [output.match for output in self._judged(*pair).values()]
        return True in verdicts and False not in verdicts

    def _locate(self, a: Execution, b: Execution, wrong: list[str]) -> Divergence:
        if not wrong:
            return Divergence()
        try:
            self.survey = Survey(self.weights, a, b, self.judge, wrong)
            found = locate(self.survey)
        except CannotWatchError as error:
            self.notes.append(f"the inner values could not be compared: {error}")
            return Divergence()
        if found.first is None:
            self.notes.append(
                "no node differs when the models run unoptimised; try `diff` on each alone, "
                "with --optimization none --optimization all"
            )
        return found


class Pairing:
    """Two models, each in one session for all samples. It is a context manager."""

    def __init__(self, weights: Weights, runners: tuple[Runner, Runner], judge: Judge) -> None:
        self._weights, self._runners, self._judge = weights, [*runners], judge
        self._sides = [Execution(r.model, r.backend, {}, r.timeout) for r in runners]
        self.doubt: str | None = None
        is_one = runners[0].model is runners[1].model  # then the backends are what is compared
        self._halves = [
            None if is_one or not runner.backend.widens_float16 else HalfModel(analysis)
            for runner, analysis in zip(runners, judge.analyses, strict=True)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for runner in self._runners:
            runner.close()

    def run(self, feeder: Feeder, sample: InputSource) -> PairedRun:
        """Generated inputs that the first side cannot run on give way to other plausible ones."""
        attempts = []
        for feeds in feeder.attempts(sample):
            ours = self._run(0, feeds.a)
            theirs = Outcome({}) if feeds.misfit else self._run(1, feeds.b)
            a, b = self._sides[0]._replace(feeds=feeds.a), self._sides[1]._replace(feeds=feeds.b)
            attempts.append(PairedRun(self._weights, a, b, self._judge, (ours, theirs), feeds))
            if not ours.failure or (a.model is b.model and not theirs.failure):
                return attempts[-1]
            if ours.failure.ending is not Ending.FAILED:
                break
        return attempts[0]

    def _run(self, side: int, feeds: Mapping[str, Value]) -> Outcome:
        """A float16 model runs once as it is, since the rounded form would hide a refusal."""
        outcome = self._runners[side].run(feeds)
        if (half := self._halves[side]) and not outcome.failure:
            self._halves[side], plain = None, self._runners[side]
            self._runners[side] = plain.like(half.rounding())
            if not (rounded := self._runners[side].run(feeds)).failure:
                self._sides[side] = self._sides[side]._replace(in_half=True)
                return rounded
            self._runners[side].close()
            self._runners[side] = plain
            self.doubt = f"it could not be run in true float16: {rounded.failure.message}"
        return outcome
