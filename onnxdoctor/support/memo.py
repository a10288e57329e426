"""Results that are worth keeping only once they are known, which `lru_cache` cannot decide."""

from typing import TypeVar

Key = TypeVar("Key")
Kept = TypeVar("Kept")


class Memo(dict[Key, Kept]):
    """When it is full, it starts anew."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def keep(self, key: Key, kept: Kept) -> Kept:
        if len(self) >= self._limit:
            self.clear()
        self[key] = kept
        return kept
