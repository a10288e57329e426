"""Seeded sample sizes, for finding counterexamples. A sample never proves anything."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from random import Random

from onnxdoctor.symbolic.conditions import Condition
from onnxdoctor.symbolic.expr import Symbol

POINTS = 240
CANDIDATES = 400  # values tried for one symbol
SCALES = (3, 40, 700, 1 << 17)  # small ones make equations hold; large ones reach the limits


def samples(over: Iterable[Condition], given: Sequence[Condition]) -> list[dict[str, int]]:
    """Sizes for the symbols of `over`, within their bounds and meeting what is `given` of each."""
    random = Random(0)
    symbols = sorted({symbol for condition in over for symbol in condition.symbols})
    pools = {symbol.name: _pools(symbol, given, random) for symbol in symbols}
    if not all(pools.values()):
        return []
    points = []
    for index in range(POINTS):
        alike = index % 2  # every other point has all its sizes on one scale
        scales = {
            name: own[index // 2 % len(own)] if alike else random.choice(own)
            for name, own in pools.items()
        }
        points.append({name: random.choice(pool) for name, pool in scales.items()})
    return points


def _pools(symbol: Symbol, given: Sequence[Condition], random: Random) -> list[list[int]]:
    own = [condition for condition in given if condition.symbols == {symbol}]
    low, pools = int(max(symbol.low, 0)), []
    for scale in SCALES:
        sizes = range(low, int(min(symbol.high, low + scale)) + 1)
        drawn = random.sample(sizes, min(len(sizes), CANDIDATES if own else POINTS // 4))
        pools.append([n for n in drawn if all(c.holds({symbol.name: n}) for c in own)])
    return [pool for pool in pools if pool]
