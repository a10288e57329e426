"""Bars, histograms and curves made of block characters, for the terminal and for Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil, isfinite

from onnxdoctor.support.wording import percent

BAR_WIDTH = 10
CURVE_ROWS = 3
AXIS_WIDTH = 9  # of the labels to the left of a curve

_WIDTHS = " ▏▎▍▌▋▊▉"
_HEIGHTS = " ▁▂▃▄▅▆▇█"


def bar(share: float) -> str:
    whole, part = divmod(round(min(share, 1) * BAR_WIDTH * 8), 8)
    return ("█" * whole + _WIDTHS[part]).rstrip()


def histogram(counts: Sequence[int]) -> str:
    top = max(counts, default=0)
    return "".join(_HEIGHTS[ceil(8 * count / top)] if count else " " for count in counts)


def curve(errors: Sequence[float], width: int) -> Iterator[str]:
    """Each column shows the largest error at its depth. An infinite error reaches the top."""
    width = min(width - AXIS_WIDTH - 3, 4 * len(errors))
    edges = [len(errors) * column / width for column in range(width + 1)]
    columns = [max(errors[int(edges[c]) : ceil(edges[c + 1])]) for c in range(width)]
    top = max(filter(isfinite, errors))
    steps = len(_HEIGHTS) - 1
    heights = [ceil(min(error / top, 1) * CURVE_ROWS * steps) for error in columns]
    for row in reversed(range(CURVE_ROWS)):
        label = percent(top) if row == CURVE_ROWS - 1 else ""
        bars = "".join(_HEIGHTS[max(0, min(height - row * steps, steps))] for height in heights)
        yield f"{label:>{AXIS_WIDTH}} │{bars}"
    caption = " error by depth "
    yield f"{'0':>{AXIS_WIDTH}} └{caption:─^{max(width - 1, 0)}}→"
