"""Changes the preferred sizes as little as possible, until the model's conditions on them hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from onnxdoctor.symbolic import Condition, Dim, evaluate, symbols_of

NEARBY = 130  # how many sizes above and below a starting point are tried one by one
MAX_SIZE = 1 << 24
MAX_MOVES = 3  # how often the same size may be changed
MAX_WORK = 200_000  # evaluations of a condition, after which the search gives up


class Solver:
    """A local search over the free sizes.

    Sizes of 1 and 0 are the last resort: they satisfy many conditions, but hide many faults.
    """

    def __init__(
        self, conditions: Sequence[Condition], free: Collection[str], derived: Mapping[str, Dim]
    ) -> None:
        self._free, self._derived = free, derived
        self._names = {condition: self._free_sizes_in(condition) for condition in conditions}
        self._work = 0

    def solve(self, preferred: Mapping[str, int]) -> tuple[dict[str, int], bool]:
        """Returns the sizes, and whether they meet every condition that involves a free size."""
        sizes = self._with(preferred, {})
        moves: Counter[str] = Counter()
        while (broken := self._broken(sizes)) and self._work < MAX_WORK:
            options = (
                self._best_move(condition, sizes, moves, len(broken)) for condition in broken
            )
            if (move := next(filter(None, options), None)) is None:
                break
            moves[move[0]] += 1
            sizes = self._with(sizes, dict([move]))
        return sizes, not broken

    def _free_sizes_in(self, condition: Condition) -> list[str]:
        """Returns the free sizes that the condition depends on, the newest symbol first."""
        bases = symbols_of(self._derived.get(s.name, s.dim) for s in condition.symbols)
        return [s.name for s in sorted(bases, key=lambda s: -s.serial) if s.name in self._free]

    def _with(self, sizes: Mapping[str, int], change: Mapping[str, int]) -> dict[str, int]:
        changed = {**sizes, **change}
        for name, dim in self._derived.items():
            try:
                changed[name] = max(evaluate(dim, changed), 0)
            except ZeroDivisionError:
                changed[name] = 0
        return changed

    def _broken(self, sizes: Mapping[str, int]) -> list[Condition]:
        self._work += len(self._names)
        return [c for c, names in self._names.items() if names and not c.holds(sizes)]

    def _best_move(
        self, condition: Condition, sizes: dict[str, int], moves: Counter[str], broken: int
    ) -> tuple[str, int] | None:
        """Returns the change of one size that meets `condition` and breaks the fewest others."""
        ranked = []
        for position, name in enumerate(n for n in self._names[condition] if moves[n] < MAX_MOVES):
            for order, size in enumerate(dict.fromkeys(self._candidates(condition, name, sizes))):
                self._work += 1
                if 0 <= size <= MAX_SIZE and condition.holds(
                    moved := self._with(sizes, {name: size})
                ):
                    left = len(self._broken(moved))
                    smallness = max(2 - size, 0)
                    ranked.append(
                        (left > broken, smallness, left, moves[name], position, order, name, size)
                    )
                    if not left and not smallness:
                        break
        return min(ranked)[-2:] if ranked else None

    def _candidates(self, condition: Condition, name: str, sizes: dict[str, int]) -> Iterator[int]:
        now = sizes[name]
        centres = [now, *self._roots(condition, name, sizes)]
        for distance in range(NEARBY):
            yield from (
                size for centre in centres for size in (centre + distance, centre - distance)
            )
        yield from sizes.values()
        yield from (factor << shift for shift in range(5, 18) for factor in (2, 3, 5, 7))
        yield from (1, 0)

    def _roots(self, condition: Condition, name: str, sizes: dict[str, int]) -> Iterator[int]:
        """Yields, by bisection, each size at which the two sides of one of the condition's
        comparisons cross."""
        for gap, _ in condition.options:

            def is_short(size: int, gap: Dim = gap) -> bool:
                try:
                    return evaluate(gap, self._with(sizes, {name: size})) < 0
                except ZeroDivisionError:
                    return True

            low, high = 1, MAX_SIZE
            if (at_low := is_short(low)) != is_short(high):
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if is_short(middle) == at_low else (low, middle)
                yield high if at_low else low
