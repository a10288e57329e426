"""Places things on a line, so that they keep their distances and what is tied stays close.

The layout uses this twice: for the layer of each box, and for where things lie across the drawing.
It is a linear program whose dual is a minimum-cost flow, which successive shortest paths solve
exactly. See Gansner et al., "A Technique for Drawing Directed Graphs" (1993), for the formulation.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from typing import NamedTuple


class Gap(NamedTuple):
    """`after` lies at least `least` beyond `before`. Each unit between them costs `weight`."""

    before: Hashable
    after: Hashable
    least: int
    weight: int = 0


def tie(first: Hashable, second: Hashable, weight: int, offset: int = 0) -> list[Gap]:
    """Each unit by which `second` misses `first + offset`, on either side, costs `weight`."""
    lower = object()  # the cost pushes it up to the lower of the two
    return [Gap(lower, first, 0, weight), Gap(lower, second, offset, weight)]


def positions(gaps: Sequence[Gap]) -> dict[Hashable, int]:
    """The cheapest positions that keep every gap, counted from 0. The gaps must have no cycle."""
    solver = _Solver(gaps)
    for start in solver.place:
        while solver.pull[start] > 0:
            solver.relieve(start)
    lowest = min(solver.place.values(), default=0)
    return {thing: place - lowest for thing, place in solver.place.items()}


class _Solver:
    """Think of weights as forces. A gap at its least passes a force on, and all must cancel."""

    def __init__(self, gaps: Sequence[Gap]) -> None:
        self._gaps, self._load = gaps, [0] * len(gaps)
        self._touching: defaultdict[Hashable, list[int]] = defaultdict(list)
        self.pull: Counter[Hashable] = Counter()  # towards higher positions
        order: TopologicalSorter[Hashable] = TopologicalSorter()
        for number, (before, after, _, weight) in enumerate(gaps):
            order.add(after, before)
            for thing, force in ((before, weight), (after, -weight)):
                self._touching[thing].append(number)
                self.pull[thing] += force
        self.place: dict[Hashable, int] = {}
        for thing in order.static_order():
            behind = (gaps[n] for n in self._touching[thing] if gaps[n].after == thing)
            self.place[thing] = max((self.place[g.before] + g.least for g in behind), default=0)

    def relieve(self, start: Hashable) -> None:
        """Moves `start` up until it bears on something that pulls down, and cancels the two."""
        end, distances, via = self._nearest_counterweight(start)
        for thing, distance in distances.items():
            self.place[thing] += distances[end] - distance
        steps, thing = [], end
        while thing != start:
            gap = self._gaps[via[thing]]
            steps.append((via[thing], 1 if gap.after == thing else -1))
            thing = gap.before if gap.after == thing else gap.after
        force = min(self.pull[start], -self.pull[end], *(self._load[n] for n, s in steps if s < 0))
        for number, sign in steps:
            self._load[number] += sign * force
        self.pull[start] -= force
        self.pull[end] += force

    def _nearest_counterweight(
        self, start: Hashable
    ) -> tuple[Hashable, dict[Hashable, int], dict[Hashable, int]]:
        """Dijkstra's search, in which a gap is as long as its slack.

        Also gives the distance of each thing that it reached, and the gap that led there.
        """
        distances: dict[Hashable, int] = {}
        via: dict[Hashable, int] = {}
        queue = [(0, -1, start)]
        while True:
            distance, arrival, thing = heappop(queue)
            if thing in distances:
                continue
            distances[thing], via[thing] = distance, arrival
            if self.pull[thing] < 0:
                return thing, distances, via
            for number in self._touching[thing]:
                before, after, least, _ = self._gaps[number]
                if after not in distances:
                    slack = self.place[after] - self.place[before] - least
                    heappush(queue, (distance + slack, number, after))
                elif before not in distances and self._load[number]:
                    heappush(queue, (distance, number, before))
