"""The timer that all commands share: it runs models in turns, and says if their times differ.

In each round, every model gets one lap, which is the time of one run.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from math import ceil, comb

from onnxdoctor.core.speed import Pace, Speed, Timing
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.execution.stopwatch import Stopwatch

WARMUP = 2  # onnxruntime plans its memory in the first run, and uses the plan in the second
LEAST_LAP = 5e-4  # seconds; a quicker model makes several runs in each turn
DOUBT = 0.01  # the chance that the true median lies outside its confidence interval
MIN_ROUNDS = 8  # the fewest rounds that give an interval with that confidence
FEW_ROUNDS, MAX_ROUNDS = 3, 60
USUAL_SECONDS = 1.0  # after MIN_ROUNDS, the timer stops once it has spent this long
MAX_SECONDS = 20.0  # after FEW_ROUNDS, the timer stops once it has spent this long
SECOND_HEAT = 1.5  # seconds; a timing that took less is repeated in new sessions
STEADY = 0.02  # the timer stops early if each median is known to within this share
ROUGH, FAR = 0.2, 3  # ROUGH replaces STEADY if one of two models takes FAR times as long
# The least ratio of times that counts as a difference. Two sessions of the same model differ by a
# few percent, because their buffers lie at different addresses.
MARGIN = 1.05
WIDE_MARGIN = 1.25  # replaces MARGIN if there were fewer than MIN_ROUNDS rounds
LEAST_GAP = 3e-5  # seconds added to the margin, since small models vary by far more than it
NOTICEABLE = 1e-4  # seconds; a smaller slowdown is reported, but without a warning


def _are_steady(timings: Sequence[Timing]) -> bool:
    intervals = (_median_interval(timed.laps) for timed in timings)
    times = [timed.seconds for timed in timings]
    share = ROUGH if len(times) == 2 and max(times) > FAR * min(times) else STEADY
    return all(high - low <= 2 * share * low for low, high in intervals)


def in_turns(
    runs: Sequence[Execution],
    seconds: float = USUAL_SECONDS,
    is_settled: Callable[[Sequence[Timing]], bool] = _are_steady,
) -> list[Timing]:
    """Times the runs in turns. Raises NotTimedError.

    The order is reversed in every other round, so that no run gains from its position. After
    MIN_ROUNDS, timing stops once `is_settled` says so or `seconds` are spent.
    """
    start, laps = time.monotonic(), [list[float]() for _ in runs]
    with Stopwatch(runs) as watch:
        rounds, limit = _rounds(watch, laps), min(MAX_SECONDS, watch.time_left / 2)
        for count, spent in enumerate(islice(rounds, MAX_ROUNDS), 1):
            if count >= FEW_ROUNDS and spent >= limit:
                break
            timings = [Timing(tuple(own)) for own in laps]
            if count >= MIN_ROUNDS and (spent >= seconds or is_settled(timings)):
                break
        # A small model's time depends on where its buffers happen to lie. So if it is cheap, the
        # same number of rounds is repeated in new sessions, and a difference must show in both.
        if time.monotonic() - start < min(SECOND_HEAT, limit):
            deque(islice(_rounds(watch, laps), count), 0)
        return [Timing(tuple(own), size) for own, size in zip(laps, watch.memory(), strict=True)]


def _rounds(watch: Stopwatch, laps: Sequence[list[float]]) -> Iterator[float]:
    """Runs rounds in new sessions without end. Each round appends a lap to each list in `laps`, and
    yields the seconds spent so far."""
    watch.load()
    order = [*range(len(laps))]
    for _ in range(WARMUP):
        warm = watch.laps([(number, 1) for number in order])
    repeats, start = [ceil(LEAST_LAP / lap) for lap in warm], time.monotonic()
    while True:
        for number, lap in zip(order, watch.laps([(n, repeats[n]) for n in order]), strict=True):
            laps[number].append(lap)
        order.reverse()
        yield time.monotonic() - start


def alone(run: Execution, warmup: int, count: int, memory_limit: int | None = None) -> Timing:
    """Times `count` single runs after `warmup` more, for percentiles. Raises NotTimedError."""
    with Stopwatch([run], memory_limit) as watch:
        watch.load()
        laps = watch.laps([(0, 1)] * (warmup + count))
        return Timing(tuple(laps[warmup:]), watch.memory()[0])


def _median_interval(values: Iterable[float]) -> tuple[float, float]:
    """Returns the confidence interval of the median.

    It uses ranks, as the sign test does, so an interrupted lap weighs no more than any other.
    """
    ranked = sorted(values)
    count = len(ranked)
    tails = accumulate(comb(count, below) / 2**count for below in range(count))
    left_out = max(sum(2 * tail <= DOUBT for tail in tails) - 1, 0)
    return ranked[left_out], ranked[-1 - left_out]


def compared(a: Timing, b: Timing, margin: float = MARGIN) -> Speed:
    """Compares two timings from the same rounds.

    `b` is slower or faster only if the whole confidence interval of the ratio lies beyond the
    margin.
    """
    ratios = [theirs / ours for ours, theirs in zip(a.laps, b.laps, strict=True)]
    ends = (*_median_interval(ratios), b.seconds / a.seconds)
    low, high = min(ends), max(ends)
    margin = margin if len(ratios) >= MIN_ROUNDS else WIDE_MARGIN
    margin += LEAST_GAP / min(a.seconds, b.seconds)
    pace = Pace.SLOWER if low > margin else Pace.FASTER if high < 1 / margin else Pace.UNCLEAR
    return Speed(a, b, (low, high), pace)


def is_noticeable(speed: Speed) -> bool:
    return speed.pace is not Pace.UNCLEAR and abs(speed.b.seconds - speed.a.seconds) >= NOTICEABLE


def is_noticeably_slower(speed: Speed) -> bool:
    return speed.pace is Pace.SLOWER and is_noticeable(speed)


def added(parts: Sequence[Timing], counts: Sequence[int] = ()) -> Timing:
    """Returns the timing of all the parts run in a row, each `counts` times (by default once)."""
    weights = counts or [1] * len(parts)
    rounds = zip(*(part.laps for part in parts), strict=False)
    laps = tuple(sum(n * lap for n, lap in zip(weights, each, strict=True)) for each in rounds)
    sizes = [part.memory for part in parts if part.memory is not None]
    return Timing(laps, sum(sizes) if len(sizes) == len(parts) else None)
