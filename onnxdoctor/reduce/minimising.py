"""Delta debugging: finds a small subset of items that still passes a test."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def minimise(items: Sequence[Item], suffices: Callable[[list[Item]], bool]) -> list[Item]:
    """Removes as many items as it can while `suffices` holds for the rest.

    It tries to remove ever shorter runs of items, from the end first. If `k` of `n` items matter,
    that takes about `2 k log n` trials.
    """
    kept, size = list(items), len(items)
    while kept and size:
        size = (min(size, len(kept)) + 1) // 2
        for end in range(len(kept), 0, -size):
            fewer = kept[: max(end - size, 0)] + kept[end:]
            if suffices(fewer):
                kept = fewer
        if size == 1:
            break
    return kept
