"""The error along a graph, as points on a logarithmic scale."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import ceil, floor, inf, isfinite, log10
from typing import NamedTuple

from onnxdoctor.support.wording import percent

MAX_COLUMNS = 240
MAX_DECADES = 8
SIZE = 1000  # the length of both axes, which the page stretches


class Column(NamedTuple):
    x: int
    width: int
    y: int
    tooltip: str
    is_source: bool  # error is introduced here


class ErrorChart(NamedTuple):
    columns: list[Column]
    outline: str  # as an SVG path
    ticks: list[tuple[int, str]]  # the distance from the top and the label of each grid line
    values: int


def error_chart(errors: Sequence[float], sources: Mapping[int, str]) -> ErrorChart:
    """Each column shows the largest error at its depth. Some error must be finite and above 0."""
    measured = [error for error in errors if 0 < error < inf]
    high = floor(log10(max(measured))) + 1
    low = max(ceil(log10(min(measured))) - 1, high - MAX_DECADES)

    def height(error: float) -> int:
        share = (log10(error) - low) / (high - low) if 0 < error < inf else float(error != 0)
        return round(SIZE * (1 - max(share, 0)))

    count, columns = min(len(errors), MAX_COLUMNS), []
    for column in range(count):
        span = range(len(errors) * column // count, len(errors) * (column + 1) // count)
        worst = max(span, key=lambda at: errors[at] if isfinite(errors[at]) else inf)
        named = next((f", enters at {sources[at]}" for at in span if at in sources), "")
        left, right = (SIZE * edge // count for edge in (column, column + 1))
        tooltip = f"value {worst + 1:,}: {percent(errors[worst]) if errors[worst] else 0} error"
        y = height(errors[worst])
        columns.append(Column(left, right - left, y, tooltip + named, bool(named)))
    outline = f"M0 {SIZE}" + "".join(f"V{c.y}h{c.width}" for c in columns) + f"V{SIZE}"
    ticks = [(height(10.0**power), _tick(power)) for power in range(high, low - 1, -1)]
    return ErrorChart(columns, outline, ticks, len(errors))


def _tick(power: int) -> str:
    return f"{10.0 ** (power + 2):g}%" if -5 <= power <= 1 else f"1e{power}"
