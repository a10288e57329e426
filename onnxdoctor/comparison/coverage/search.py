"""Feeds a comparison more inputs until they cover both models, and reports what was covered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, count, islice

import numpy as np

from onnxdoctor.comparison.coverage.edits import Edited, changed_numbers
from onnxdoctor.comparison.coverage.goals import (
    Goal,
    branch_goals,
    limit_goals,
    limits_in,
    live_nodes,
)
from onnxdoctor.comparison.coverage.taps import can_tap, tapped
from onnxdoctor.comparison.coverage.variations import Variation, Variations
from onnxdoctor.comparison.policy import MASKED
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import MisfitError, ModelSide, Sample
from onnxdoctor.core.comparison import Comparison, Coverage, PaddingSide
from onnxdoctor.inference.dataflow import downstream
from onnxdoctor.inference.roles import Roles
from onnxdoctor.model import writer
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.log import log

USUAL = "the usual inputs"
# A model within both limits, for its file and its inputs, runs in milliseconds. So every mild
# variation of the inputs is tried on it.
LIGHT_BYTES, LIGHT_ELEMENTS = 1 << 23, 1 << 16
MAX_NUMBERS = 8  # how many numbers of each kind (goals, edits, limits) are used to make inputs
FEW_EDITS = 12  # with more edited nodes, the model was rewritten and its numbers suggest nothing
MORE_DRAWS = 8


class _GoalTracker:
    """Tracks the goals of one model. `open` lists those that no input has reached yet."""

    def __init__(self, side: ModelSide, goals: Iterable[Goal]) -> None:
        self.side, self.goals = side, [goal for goal in goals if can_tap(goal.graph)]
        self.open = list(self.goals)

    @cached_property
    def _runner(self) -> Runner:
        return self.side.beside(tapped(self.side.model, self.goals))

    def reached_by(self, sample: Sample) -> list[Goal]:
        if not self.open:
            return []
        try:
            runner, feeds = self._runner, self.side.feeds(sample.feeds)
        except MisfitError:
            return []
        runner.timeout = self.side.patience
        outcome = runner.run({n: v for n, v in feeds.items() if n in runner.model.main.given})
        counts = np.asarray(next(iter(outcome.values.values()), ()))
        return [g for g, hits in zip(self.goals, counts, strict=False) if hits and g in self.open]


class Search:
    """Chooses the inputs of a comparison, and records what they cover.

    `sides` are those of the comparator's two sides that are ONNX models, in the same order.
    """

    def __init__(
        self,
        comparator: Comparator,
        sides: Sequence[ModelSide],
        edited: Edited | None = None,
    ) -> None:
        self._comparator, self._edited = comparator, edited or Edited()
        self._analyses = sides[0].analysis, sides[-1].analysis
        # A copy in another precision may be calibrated on usual values, so unusual ones would be
        # unfair to it.
        is_copy = any(rules.is_copy for rules in comparator.policies.values())
        self._is_thorough = bool(self._edited) and not is_copy
        limits = limit_goals(self._edited, *self._analyses) if self._is_thorough else ([], [])
        distinct = sides[:1] if sides[0].model is sides[-1].model else sides
        self._watches = [
            _GoalTracker(side, [*branch_goals(side.analysis), *own])
            for side, own in zip(distinct, limits, strict=False)
        ]
        self._done: list[Variation] = []  # the variations that were compared, without their feeds
        # The sample to repeat without the optimiser: the one padded on the right, or else the
        # first.
        self._fullest: Sample | None = None
        self._left_out: list[str] = []
        self._is_generated = self._is_stuck = False

    def on_given(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            self._offer(Variation(sample, {}))
            if self._comparator.failed:
                break
        self._compare_unoptimised()

    def on_generated(self, chooser: Chooser, held: Mapping[str, int] | None = None) -> None:
        """Compares the sides on generated inputs. Raises CannotGenerateError.

        The `held` sizes are never varied, because the reference works only at those.
        """
        self._is_generated = not chooser.has_given
        if (usual := self._first_that_runs(chooser, held or {})) is None or not usual.generated:
            return
        variations = Variations(chooser, usual, None if chooser.has_given else held or {})
        for variation in variations.basic(self._padded_sides(chooser.roles)):
            if self._is_over:
                return
            if not self._offer(variation) and variation.padding:
                self._left_out.append(f"{variation.sample.name}, on which a side fails")
        if self._is_generated:
            self._widen(variations, usual)
        self._compare_unoptimised()

    def _compare_unoptimised(self) -> None:
        """Compares one sample again without the optimiser, if the models have shown no difference.

        An optimiser may fuse an edited pattern as if it were the usual one, and so hide the edit.
        """
        sample, judges = self._fullest, self._comparator.judges.values()
        if sample is None or self._is_over or any(judge.has_failed for judge in judges):
            return
        if self._is_thorough and all(
            watch.side.backend.optimisation_level for watch in self._watches
        ):
            name = f"{sample.name or 'the inputs'}, without the optimiser"
            plain = sample._replace(name=name, is_optional=True, is_unoptimised=True)
            self._comparator.add(plain)

    def _padded_sides(self, roles: Roles) -> tuple[PaddingSide, ...]:
        """Returns the ends at which to pad: the right, and the left if the models support that.

        A decoder's prompts are padded on the left in practice. So if the first model is a decoder
        that supports it, the second model is required to.
        """
        is_taken = roles.is_decoder or Roles(self._analyses[1]).takes_left_padding
        if not roles.masks or (roles.takes_left_padding and is_taken):
            return "right", "left"
        self._left_out.append("padding on the left, which a fused attention does not take")
        return ("right",)

    def _first_that_runs(self, chooser: Chooser, held: Mapping[str, int]) -> Inputs | None:
        for inputs in chooser.attempts(held):
            name = USUAL if inputs.generated else ""
            sample = Sample(name, inputs.values, is_optional=bool(inputs.generated))
            if self._offer(Variation(sample, inputs.sizes.values)):
                return inputs
            trial = self._comparator.worst
            if self._is_over or (
                trial and trial.failure and trial.failure.ending is not Ending.FAILED
            ):
                break
        return None

    def _widen(self, variations: Variations, usual: Inputs) -> None:
        """Tries less usual inputs, for as long as they may show something new."""
        edited, goals = self._edited, [goal for watch in self._watches for goal in watch.open]
        if not goals and not self._is_thorough:
            return
        elements = sum(getattr(value, "size", 0) for value in usual.values.values())
        is_light = self._is_thorough and elements <= LIGHT_ELEMENTS
        is_light = is_light and writer.stored_size(self._analyses[0].model) <= LIGHT_BYTES
        is_few = self._is_thorough and max(map(len, edited.nodes)) <= FEW_EDITS
        own = _first_few(changed_numbers(edited, *self._analyses)) if is_few else []
        wanted = _first_few(number for goal in goals for number in goal.numbers)
        limits = (
            _first_few(limit.number for limit in limits_in(self._analyses[0])) if is_few else []
        )
        numbers = [*dict.fromkeys((*wanted, *own, *_first_few(edited.places), *limits))]
        sized = ((True, variation) for variation in variations.at_sizes(own))
        others = chain(
            variations.other_values(),
            variations.at_values(numbers),
            variations.at_sizes(numbers),
            variations.many_rows() if is_light else (),
            variations.drawn_again(MORE_DRAWS),
            variations.extremes(),
        )
        for is_due, variation in chain(sized, ((is_light and v.is_mild, v) for v in others)):
            is_open = any(watch.open for watch in self._watches)
            is_blind = self._is_thorough and (self._is_edit_unseen or bool(self._void_outputs()))
            if self._is_over or not (is_due or is_light or is_open or is_blind):
                break
            # Two equivalent formulas may overflow at different points. So an unusual input is
            # compared only if an edit calls for it, or if it reaches an open goal.
            if is_due or is_blind or any(w.reached_by(variation.sample) for w in self._watches):
                self._offer(variation)

    @property
    def _is_over(self) -> bool:
        return self._is_stuck or self._comparator.is_settled

    def _offer(self, variation: Variation) -> bool:
        """Compares the sides on a variation. Returns False if a side could not run it."""
        sample, taken = variation.sample, self._comparator.ranks
        names = (sample.name if n == 1 else f"{sample.name} ({n})" for n in count(1))
        sample = sample._replace(name=next(name for name in names if name not in taken))
        if failure := self._comparator.add(sample).failure:
            log.info("nothing is compared on %s: %s", sample.name, failure.message)
            self._is_stuck |= failure.ending is Ending.TIMEOUT
            return False
        for watch in self._watches:
            for goal in watch.reached_by(sample):
                log.info("that reaches %s", goal.what)
                watch.open.remove(goal)
        if self._fullest is None or variation.padding == "right":
            self._fullest = sample
        self._done.append(variation._replace(sample=sample._replace(feeds={})))
        return True

    @cached_property
    def _is_lone_edit_real(self) -> bool:
        """Whether the only edit ought to change some output.

        It need not if no output depends on it, or if it swaps one very low mask value for another.
        An edited limit does not count either, since it has goals of its own.
        """
        numbers = changed_numbers(self._edited, *self._analyses)
        is_limit = any(limits_in(self._analyses[0], self._edited.nodes[0]))
        is_live = not self._edited.nodes[0].isdisjoint(self._live(0))
        return is_live and not is_limit and not (numbers and max(numbers) <= MASKED)

    @property
    def _is_edit_unseen(self) -> bool:
        """Whether the only edit ought to change an output, and no sample has changed any."""
        if not (self._edited.lone and self._is_thorough and self._is_lone_edit_real):
            return False
        results = (c for judge in self._comparator.judges.values() for c in judge.samples.values())
        return not any(found.max_abs_error or found.aspect for found in results)

    def _live(self, side: int, unreached: Iterable[Goal] = ()) -> set[Node]:
        analysis = self._analyses[side]
        bodies = (goal.body for goal in unreached if goal.body)
        return live_nodes(analysis.model, {*analysis.idle_bodies, *bodies})

    def _outputs_after(self, side: int, nodes: set[Node] | frozenset[Node]) -> set[str]:
        after = downstream(self._analyses[side], lambda visit: visit.node in nodes)
        model = self._watches[side if len(self._watches) > 1 else 0].side
        return {name for name in self._comparator.judges if model.own_name(name) in after}

    @cached_property
    def _edited_outputs(self) -> set[str]:
        sides = enumerate(self._edited.nodes)
        return {name for side, nodes in sides if nodes for name in self._outputs_after(side, nodes)}

    def _void_outputs(self) -> list[str]:
        """Returns the outputs that depend on an edit, are not random, and have given no
        evidence."""
        judges = self._comparator.judges
        return [
            name
            for name, judge in judges.items()
            if name in self._edited_outputs and not any(judge.rules.random)
            if all(found.match is None for found in judge.samples.values())
        ]

    def _gaps(self) -> Iterator[tuple[str, set[str]]]:
        """Yields each thing that the inputs did not cover, with the outputs that an edit there
        might change unseen."""
        for side, watch in enumerate(self._watches):
            live = self._live(side)
            for goal in (goal for goal in watch.open if goal.node in live):
                missed = {goal.node} if goal.body is None else live - self._live(side, watch.open)
                yield goal.what, self._outputs_after(side, missed & self._edited.nodes[side])
        if self._is_edit_unseen and self._is_generated:
            yield f"inputs on which the change to {self._edited.lone} counts", self._edited_outputs
        yield from ((what, set()) for what in self._left_out)

    def coverage(self) -> Coverage:
        """Summarises what the inputs covered.

        A gap in generated inputs makes the outputs that it affects unproven. A gap in the user's
        own inputs is only listed, since those inputs are what the user is asking about.
        """
        done, (first, *_) = self._done, self._watches
        gaps = [] if self._comparator.is_settled else [*self._gaps()]
        unproven = {name for _, names in gaps for name in names} if self._is_generated else set()
        verdicts = self._comparator.outputs().items()
        unproven |= {n for n, found in verdicts if found.match is None} & self._edited_outputs
        sizes = {n: [v.sizes[n] for v in done if n in v.sizes] for n in first.side.analysis.sizes}
        branches = [goal for goal in first.goals if goal.node.op_type == "If"]
        return Coverage(
            len(done),
            any(variation.sample.is_optional for variation in done),
            tuple((name, min(seen), max(seen)) for name, seen in sizes.items() if seen),
            tuple(variation.padding for variation in done if variation.padding),
            (sum(goal not in first.open for goal in branches), len(branches)),
            tuple(dict.fromkeys(what for what, _ in gaps)),
            tuple(
                name for name, found in verdicts if name in unproven and found.match is not False
            ),
        )

    def outputs(self, coverage: Coverage) -> dict[str, Comparison]:
        """Returns the verdict on each output, with "no evidence" in place of an unproven match."""
        doubt = Comparison(doubt="the inputs did not reach an edit that may change it")
        return {
            name: doubt if found.match and name in coverage.unproven else found
            for name, found in self._comparator.outputs().items()
        }


def _first_few(numbers: Iterable[float]) -> list[float]:
    return [*islice(dict.fromkeys(n for n in numbers if abs(n) < 1e15), MAX_NUMBERS)]
