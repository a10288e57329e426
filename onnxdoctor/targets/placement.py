"""Which nodes an accelerator leaves to the CPU, and into how many pieces that cuts the graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.values import Scope
from onnxdoctor.support.wording import plural, series
from onnxdoctor.targets.obstacle import Obstacle
from onnxdoctor.targets.target import Concern, Remark

MAX_CAUSES = 3  # that are named
MAX_TRIED = 8  # causes whose effect is worked out, the most frequent first

# Each node that is computed in a run, with what keeps it off the accelerator.
Placement = Mapping[Visit, Obstacle | None]


def fallbacks(analysis: Analysis, placed: Placement, label: str, basis: str) -> Iterator[Remark]:
    causes: dict[str, list[Visit]] = defaultdict(list)
    for visit, why in placed.items():
        if why:
            causes[why.message].append(visit)
            message = f"{label} {why.message}, so the node falls back to the CPU"
            yield Remark(Concern.FALLBACK, message, why.help, visit, why.marked, basis=basis)
    taken = {visit: why is None for visit, why in placed.items()}
    count = pieces(analysis.main, taken)
    share = f"{sum(taken.values()):,} of {plural(len(taken), 'node')}"
    message = f"{label} takes {share}, in {plural(count, 'piece')}"
    frequent = sorted(causes.values(), key=len, reverse=True)[:MAX_TRIED]
    saved = [(count - pieces(analysis.main, taken | dict.fromkeys(g, True)), g) for g in frequent]
    worst = sorted((pair for pair in saved if pair[0] > 0), key=lambda pair: -pair[0])
    gains = [f"{_group(g)} would save {plural(n, 'piece')}" for n, g in worst[:MAX_CAUSES]]
    yield Remark(Concern.SUMMARY, message, f"mending {series(gains)}" if gains else None)


def _group(visits: list[Visit]) -> str:
    node = visits[0].node
    if len(visits) == 1:
        return node.short_label
    return f"{plural(len(visits), f'{node.op_type} node')} like {node.short_label}"


def pieces(main: Scope, taken: Mapping[Visit, bool]) -> int:
    """The fewest turns that the accelerator needs, if it and the CPU each do all that they can.

    A call or a subgraph that has a fall-back in it is cut on its own.
    """

    @cache
    def within(scope: Scope) -> tuple[int, bool]:
        """Its pieces, and whether it leaves nothing to the CPU."""
        turn_of: dict[str, int] = {}  # the even turns are the accelerator's
        turns, inner_pieces = set(), 0
        for node in scope.graph.order:
            visit = Visit(node, scope)
            side = taken.get(visit)
            if visit.bodies:
                counts, wholes = zip(*map(within, visit.bodies), strict=True)
                side = all(wholes) and side is not False
                inner_pieces += 0 if side else sum(counts)
            turn = max((turn_of.get(name, 0) for name in node.reads), default=0)
            if side is not None:
                turn += (turn % 2 == 0) != side
                turns.add(turn)
            turn_of.update(dict.fromkeys(filter(None, node.outputs), turn))
        own = sum(turn % 2 == 0 for turn in turns)
        return own + inner_pieces, own == len(turns)

    return within(main)[0]
