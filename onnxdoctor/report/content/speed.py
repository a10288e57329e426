"""How the times of two models compare."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.core.sections import Sentence, essential
from onnxdoctor.core.speed import Speed, Timing, token_times
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import byte_size, duration, series


def ratio(speed: Speed) -> str:
    return f"{speed.ratio:.2f}× as long, {speed.pace}"


def sentences(speed: Speed, view: View) -> Iterator[Sentence]:
    a, b = speed.a, speed.b
    what = " for a short reply" if a.tokens else ""
    yield essential("time", f"{_with_spread(a)} → {_with_spread(b)}{what}: {ratio(speed)}")
    if a.tokens and b.tokens:
        yield Sentence(token_times(a.tokens, b.tokens), "tokens")
    if speed.operators:
        moves = (
            f"{op_type} {'+' if theirs > ours else '-'}{duration(abs(theirs - ours))}"
            for op_type, ours, theirs in speed.operators
        )
        yield Sentence(series(moves), "operators")
    factor = speed.memory_ratio
    if a.memory is not None and b.memory is not None and (factor or view.is_full):
        told = f"{factor:.2f}× as much" if factor else "too little for a ratio"
        yield Sentence(
            f"{byte_size(a.memory)} → {byte_size(b.memory)} at the peak: {told}", "memory"
        )


def _with_spread(timing: Timing) -> str:
    low, high = timing.spread
    return f"{duration(timing.seconds)} ± {(high - low) / 2 / timing.seconds:.0%}"
