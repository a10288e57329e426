"""Lays a model's branches and loops out flat, as a run takes them, so that their values show."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from onnxdoctor.model.graph import Model, Node
from onnxdoctor.rewrite.unroll import counting_trips, unrolled
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.values import Value

MAX_DEPTH = 4
MAX_NODES = 20_000  # of one Loop with all its trips; a larger one stays whole

Feeds = Mapping[str, Value]


class Opened(NamedTuple):
    model: Model
    origins: Mapping[Node, Node]  # of the model that was opened; a node that is new has none
    taken: list[int]  # the feeds that go this way


def opened(side: Execution, feeds: Sequence[Feeds]) -> Opened:
    """Where the feeds go different ways, it is the way that most of them go."""
    found = Opened(side.model, {node: node for node in side.model.nodes}, [*range(len(feeds))])
    for _ in range(MAX_DEPTH):
        owners = [node for node in found.model.main.owners if node.op_type in ("If", "Loop")]
        by_way = _ways(side._replace(model=found.model), owners, {n: feeds[n] for n in found.taken})
        way = max(by_way, key=lambda way: len(by_way[way]), default=())
        ways = {node: n for node, n in zip(owners, way, strict=False) if _can_open(node, n)}
        if not ways:
            break
        model, origins = unrolled(found.model, ways)
        known = {new: found.origins[old] for new, old in origins.items() if old in found.origins}
        found = Opened(model, known, by_way[way])
    return found


def _can_open(node: Node, way: int) -> bool:
    """A Loop that makes no trip has results whose shapes nothing gives."""
    return (
        node.op_type == "If" or 0 < way * len([*node.subgraphs["body"].nested_nodes()]) <= MAX_NODES
    )


def _ways(
    side: Execution, owners: Sequence[Node], feeds: Mapping[int, Feeds]
) -> dict[tuple[int, ...], list[int]]:
    """The feeds, by each If's condition and each Loop's count of trips."""
    found: dict[tuple[int, ...], list[int]] = defaultdict(list)
    if not owners:
        return found
    loops = [node for node in owners if node.op_type == "Loop"]
    model, counters = counting_trips(side.model, loops)
    names = {node: node.inputs[0] for node in owners} | dict(zip(loops, counters, strict=True))
    made = [name for name in names.values() if name not in model.main.required_inputs]
    part = side._replace(model=model).only(made)
    with part.runner() as runner:
        for number, given in feeds.items():
            needed = {name: value for name, value in given.items() if name in part.model.main.given}
            values = {**given, **(runner.run(needed).values if made else {})}
            if values.keys() >= {*names.values()}:
                arrays = (np.asarray(values[names[node]]) for node in owners)
                way = (
                    len(a) if n in loops else int(a.all())
                    for n, a in zip(owners, arrays, strict=True)
                )
                found[tuple(way)].append(number)
    return found
