"""Cycles and order in a directed graph. graphlib reports only one cycle, and keeps no order."""

import heapq
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def find_cycles(items: Iterable[T], successors: Callable[[T], Iterable[T]]) -> list[list[T]]:
    """Each group of items that can reach one another, by Tarjan's algorithm."""
    rank: dict[T, int] = {}
    low: dict[T, int] = {}  # only for items that are still open
    pending: list[T] = []
    found = []
    for start in items:
        stack = [] if start in rank else [(start, iter(successors(start)), len(pending))]
        while stack:
            item, rest, base = stack[-1]
            if item not in rank:
                rank[item] = low[item] = len(rank)
                pending.append(item)
            for other in rest:
                if other not in rank:
                    stack.append((other, iter(successors(other)), len(pending)))
                    break
                if other in low:
                    low[item] = min(low[item], low[other])
            else:
                stack.pop()
                if low[item] < rank[item]:
                    parent = stack[-1][0]
                    low[parent] = min(low[parent], low[item])
                    continue
                group, pending[base:] = pending[base:], []
                for member in group:
                    del low[member]
                if len(group) > 1 or item in successors(item):
                    found.append(group)
    return found


def stable_order(
    items: Sequence[T], needs: Callable[[T], Iterable[T]], cycles: Iterable[Sequence[T]]
) -> list[T]:
    """Each after those that it needs, and otherwise as given. A cycle is cut at its first item."""
    rank = {item: index for index, item in enumerate(items)}
    cut = {(cycle[0], item) for cycle in cycles for item in cycle}
    waiting = [0] * len(items)
    followers: list[list[int]] = [[] for _ in items]
    for item, index in rank.items():
        for need in needs(item):
            if (item, need) not in cut:
                waiting[index] += 1
                followers[rank[need]].append(index)
    ready = [index for index, count in enumerate(waiting) if not count]
    ordered = []
    while ready:
        ordered.append(items[index := heapq.heappop(ready)])
        for follower in followers[index]:
            waiting[follower] -= 1
            if not waiting[follower]:
                heapq.heappush(ready, follower)
    return ordered + [item for item, index in rank.items() if waiting[index]]
