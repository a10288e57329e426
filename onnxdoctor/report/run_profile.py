"""A profile at a terminal."""

from __future__ import annotations

from onnxdoctor.examination.result import Profile
from onnxdoctor.report.screen import Cell, Screen, bar
from onnxdoctor.support.wording import plural

MAX_ROWS = 10
BAR_WIDTH = 16


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    amount = seconds * scale
    return f"{amount:,.{0 if amount >= 100 else 1 if amount >= 10 else 2}f} {unit}"


def timings(profile: Profile) -> tuple[str, str]:
    """How many runs there were, and how long they took."""
    times = {"min": profile.runs[0], **profile.percentiles, "max": profile.runs[-1]}
    spread = ", ".join(f"{name} {duration(seconds)}" for name, seconds in times.items())
    return f"{plural(len(profile.runs), 'run')}, after {profile.warmup:,} to warm up:", spread


def show_profile(screen: Screen, profile: Profile) -> None:
    for text in timings(profile):
        screen.paragraph(text, "  ")
    screen.line()
    total = sum(node.seconds for node in profile.nodes)
    operators = [(op_type, f"{count:,}", seconds) for op_type, count, seconds in profile.operators]
    for header, rows in ((("operator", "nodes"), operators), (("node", "operator"), profile.nodes)):
        if not total:
            break
        cells: list[tuple[Cell, ...]] = [
            (name, detail, duration(s), f"{s / total:.1%}", bar(s / rows[0][2], BAR_WIDTH))
            for name, detail, s in rows[:MAX_ROWS]
        ]
        if rest := rows[MAX_ROWS:]:
            seconds = sum(row[2] for row in rest)
            cells.append(
                (f"… {len(rest):,} more", "", duration(seconds), f"{seconds / total:.1%}", "")
            )
        screen.table((*header, "a run", "share", ""), cells, shorten=(0,))
        screen.line()
