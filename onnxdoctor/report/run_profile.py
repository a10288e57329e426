"""A profile at a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.examination.result import Profile
from onnxdoctor.report.screen import Cell, Screen, bar
from onnxdoctor.report.speed import generation
from onnxdoctor.support.wording import duration, plural

MAX_ROWS = 10
MAX_BODIES = 3
BAR_WIDTH = 16


def timings(profile: Profile) -> tuple[str, str]:
    """How many runs there were, and how long they took."""
    times = {"min": profile.runs[0], **profile.percentiles, "max": profile.runs[-1]}
    spread = ", ".join(f"{name} {duration(seconds)}" for name, seconds in times.items())
    return f"{plural(len(profile.runs), 'run')}, after {profile.warmup:,} to warm up:", spread


def remarks(profile: Profile) -> Iterator[str]:
    """What the tables do not show: the loops and branches as a whole, and the tokens."""
    total = sum(node.seconds for node in profile.nodes) or 1
    owners = [
        (n.seconds + n.body_seconds, n.op_type, n.name) for n in profile.nodes if n.body_seconds
    ]
    for seconds, op_type, name in sorted(owners, reverse=True)[:MAX_BODIES]:
        yield f"{op_type} `{name}` takes {seconds / total:.0%}, with the nodes inside it."
    if profile.tokens:
        yield f"A reply gives {generation(profile.tokens)}."


def show_profile(screen: Screen, profile: Profile) -> None:
    for text in (*timings(profile), *remarks(profile)):
        screen.paragraph(text, "  ")
    screen.line()
    total = sum(node.seconds for node in profile.nodes)
    operators = [(op_type, f"{count:,}", seconds) for op_type, count, seconds in profile.operators]
    nodes = [(node.name, node.op_type, node.seconds) for node in profile.nodes]
    for header, rows in ((("operator", "nodes"), operators), (("node", "operator"), nodes)):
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
