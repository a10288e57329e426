"""Strongly connected components, without recursion. graphlib reports only one cycle."""

from collections.abc import Callable, Hashable, Iterable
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
