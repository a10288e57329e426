"""Finds a cheap way up a set of ladders, to a model that meets its gate.

Each place of low precision is a ladder: its first rung is the place as it is, and its last is
exact. Errors that arise apart add up, so each rung's harm is measured with all other places exact.
The step that takes away most harm for its cost comes first, and a rung is measured only once it
could be that step.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Protocol

from onnxdoctor.diff.accuracy.sensitivity import by_groups
from onnxdoctor.repair.workspace import OutOfTimeError

Choice = tuple[int, ...]  # a rung of each ladder

STRIDE = 0.8  # the gate is tried each time that the harm has fallen to this share
WORTHWHILE = 0.95  # a rung that leaves more of a place's harm is not taken
MAX_UNDONE = 6  # trials, to take back steps that later ones made needless


class Ladders(Protocol):
    @property
    def costs(self) -> Sequence[Sequence[float]]: ...

    @property
    def harm(self) -> Callable[[Choice], float]: ...

    @property
    def holds(self) -> Callable[[Choice], bool]: ...


def cheapest(ladders: Ladders, progress: Callable[[str], None]) -> Iterator[Choice]:
    """Choices that hold, each dearer than the last. If none does, the most exact one.

    When the time runs out, it first gives the last choice that held, or else the most exact.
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
    def __init__(self, ladders: Ladders, top: Choice, progress: Callable[[str], None]) -> None:
        self._ladders, self._top, self._progress = ladders, top, progress
        self._trials = 0
        self._least_cost = 0.02 * sum(rungs[-1] for rungs in ladders.costs) / len(top) or 1.0
        self._harms = dict.fromkeys(enumerate(top), 0.0)  # that are measured
        self._now: dict[int, float] = {}  # of each place at its rung, or its share of its group's
        self._waiting: list[tuple[float, int, int, int]] = []

    def steps(self) -> Iterator[tuple[Choice, float]]:
        """Each choice on the way, with the harm that is thought to be left in it."""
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
        """A rung that is not yet measured is taken to be exact."""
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
