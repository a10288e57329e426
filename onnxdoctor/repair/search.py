"""A greedy search for the cheapest places to add precision, so that a model meets its gate.

Each place of low precision has a ladder of forms: the first rung is the place as it is, and the
last is exact. A rung has a cost, in size and speed, and a harm, which is the error that it causes
in the outputs. Independent errors add up, so each rung's harm is measured with all other places
exact.

The step that removes most harm for its cost is taken first, and a rung is measured only once it
could be that step. Since the search is greedy, a cheaper model may exist.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Protocol

from onnxdoctor.diff.accuracy.sensitivity import by_groups
from onnxdoctor.repair.workspace import OutOfTimeError

Choice = tuple[int, ...]  # for each place, the index of the chosen rung

# Testing the gate runs every searched sample, so it is done only once the estimated harm has fallen
# to this share of what it was at the last test.
STRIDE = 0.8
WORTHWHILE = 0.95  # a rung that leaves more than this share of a place's harm is not taken
MAX_UNDONE = 6  # the most trials spent on undoing steps that later steps made needless


class Ladders(Protocol):
    """What the search needs to know about a model's places."""

    @property
    def costs(self) -> Sequence[Sequence[float]]:
        """For each place, the cost of each of its rungs."""

    @property
    def harm(self) -> Callable[[Choice], float]:
        """Runs the model with a choice, and returns the error of its outputs."""

    @property
    def holds(self) -> Callable[[Choice], bool]:
        """Runs the model with a choice, and returns whether it meets the gate."""


def cheapest(ladders: Ladders, progress: Callable[[str], None]) -> Iterator[Choice]:
    """Yields choices that meet the gate, each costlier than the last, ending with the most exact.

    The most exact choice comes even if it misses the gate. When the time runs out, the last choice
    that met the gate, or else the most exact one, is yielded before OutOfTimeError is raised.
    """
    best = top = tuple(len(rungs) - 1 for rungs in ladders.costs)

    @cache
    def holds(choice: Choice) -> bool:
        nonlocal best
        best = choice if (is_good := ladders.holds(choice)) else best
        return is_good

    try:
        yield from _search(ladders, top, holds, progress)
    except OutOfTimeError:
        yield best
        raise


def _search(
    ladders: Ladders, top: Choice, holds: Callable[[Choice], bool], progress: Callable[[str], None]
) -> Iterator[Choice]:
    bottom = (0,) * len(top)
    if holds(bottom):
        yield bottom
    if top != bottom and holds(top):
        passed: list[Choice] = []
        is_first, limit = not holds(bottom), float("inf")
        for choice, harm in _Climb(ladders, top, progress).steps():
            passed.append(choice)
            if harm <= limit or choice == top:
                progress(
                    f"trying {sum(map(bool, choice)):,} of {len(top):,} places with more precision"
                )
                if holds(choice):
                    first = passed[min(bisect_left(passed, True, key=holds), len(passed) - 1)]
                    first = first if holds(first) else choice
                    yield _pruned(first, ladders.costs, holds) if is_first else choice
                    is_first = False
                passed, limit = [], STRIDE * harm
    yield top


def _pruned(
    choice: Choice, costs: Sequence[Sequence[float]], holds: Callable[[Choice], bool]
) -> Choice:
    """Lowers the costliest places by one rung each, wherever the choice still meets the gate."""

    def saving(site: int) -> float:
        return costs[site][choice[site]] - costs[site][choice[site] - 1]

    raised = [site for site, rung in enumerate(choice) if rung]
    for site in sorted(raised, key=saving, reverse=True)[:MAX_UNDONE]:
        lower = _with(choice, {site: choice[site] - 1})
        choice = lower if saving(site) > 0 and holds(lower) else choice
    return choice


def _with(choice: Choice, rungs: Mapping[int, int]) -> Choice:
    return tuple(rungs.get(site, rung) for site, rung in enumerate(choice))


class _Climb:
    """Raises one place at a time, always the one that removes most harm for its cost."""

    def __init__(self, ladders: Ladders, top: Choice, progress: Callable[[str], None]) -> None:
        self._ladders, self._top, self._progress = ladders, top, progress
        self._trials = 0
        # A floor under the cost of a step, since some rungs cost nothing.
        self._least_cost = 0.02 * sum(rungs[-1] for rungs in ladders.costs) / len(top) or 1.0
        self._harms = dict.fromkeys(enumerate(top), 0.0)  # the measured harms, by place and rung
        # Each place's harm at its current rung; if only a group was measured, its share of that.
        self._now: dict[int, float] = {}
        # A heap of possible steps: minus the worth, the place, the rungs from and to.
        self._waiting: list[tuple[float, int, int, int]] = []

    def steps(self) -> Iterator[tuple[Choice, float]]:
        """Yields the choice after each step, with an estimate of the harm that is left in it."""
        choice = (0,) * len(self._top)
        found = by_groups(
            len(choice), lambda groups: [self._harm(dict.fromkeys(g, 0)) for g in groups]
        )
        for group, harm in found.items():
            self._harms |= {(group[0], 0): harm} if len(group) == 1 else {}
            self._now |= dict.fromkeys(group, harm / len(group))
        for site in self._now:
            self._offer(site, 0, range(1, self._top[site] + 1))
        while self._waiting:
            _, site, start, end = heapq.heappop(self._waiting)
            if choice[site] != start:
                continue
            if unknown := [rung for rung in (start, end) if (site, rung) not in self._harms]:
                self._harms[site, unknown[0]] = self._harm({site: unknown[0]})
                self._now[site] = self._harms[site, start]
                self._offer(site, start, [end])
                continue
            choice, self._now[site] = _with(choice, {site: end}), self._harms[site, end]
            self._offer(site, end, range(end + 1, self._top[site] + 1))
            yield choice, sum(self._now.values())

    def _offer(self, site: int, start: int, ends: Sequence[int]) -> None:
        """Queues the steps from the rung `start` to each of `ends`.

        A rung that is not yet measured is assumed to do no harm, so its worth is an upper bound.
        """
        costs, now = self._ladders.costs[site], self._now[site]
        for end in ends:
            if (left := self._harms.get((site, end), 0.0)) < WORTHWHILE * now:
                worth = (now - left) / max(costs[end] - costs[start], self._least_cost)
                heapq.heappush(self._waiting, (-worth, site, start, end))

    def _harm(self, rungs: Mapping[int, int]) -> float:
        self._trials += 1
        self._progress(
            f"measuring what each of {len(self._top):,} places costs: trial {self._trials:,}"
        )
        return self._ladders.harm(_with(self._top, rungs))
