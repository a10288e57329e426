"""Times, in words."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.core.speed import Speed, Timing, TokenTimes
from onnxdoctor.support.wording import byte_size, duration, series


def with_spread(timing: Timing) -> str:
    low, high = timing.spread
    return f"{duration(timing.seconds)} ± {(high - low) / 2 / timing.seconds:.0%}"


def ratio(speed: Speed) -> str:
    return f"{speed.ratio:.2f}× as long, {speed.pace}"


def generation(*sides: TokenTimes) -> str:
    firsts = " → ".join(duration(side.first) for side in sides)
    rates = " → ".join(f"{1 / side.each:,.1f}" for side in sides)
    return f"the first token after {firsts}, and then {rates} tokens a second"


def lines(speed: Speed) -> Iterator[tuple[str, str]]:
    """Each with its label."""
    a, b = speed.a, speed.b
    what = " for a short reply" if a.tokens else ""
    yield "time", f"{with_spread(a)} → {with_spread(b)}{what}: {ratio(speed)}"
    if a.tokens and b.tokens:
        yield "tokens", generation(a.tokens, b.tokens)
    if speed.operators:
        moves = (
            f"{op_type} {'+' if theirs > ours else '-'}{duration(abs(theirs - ours))}"
            for op_type, ours, theirs in speed.operators
        )
        yield "operators", series(moves)
    if a.memory is not None and b.memory is not None:
        factor = speed.memory_ratio
        told = f"{factor:.2f}× as much" if factor else "too little for a ratio"
        yield "memory", f"{byte_size(a.memory)} → {byte_size(b.memory)} at the peak: {told}"
