"""Inlines the If branches and unrolls the Loops that a run takes, to expose their inner values."""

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
MAX_NODES = 20_000  # a Loop is not unrolled if that would give more nodes than this

Feeds = Mapping[str, Value]


class Opened(NamedTuple):
    model: Model
    origins: Mapping[Node, Node]  # each node's original; a node that unrolling added has none
    taken: list[int]  # the indices of the feeds that take these branches and trip counts


def opened(side: Execution, feeds: Sequence[Feeds]) -> Opened:
    """Returns the model with its Ifs and Loops flattened, along the path that most feeds take."""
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
    """Whether the node can be flattened. `way` is a Loop's trip count.

    A Loop with no trips cannot be, since nothing would give the shapes of its results.
    """
    return (
        node.op_type == "If" or 0 < way * len([*node.subgraphs["body"].nested_nodes()]) <= MAX_NODES
    )


def _ways(
    side: Execution, owners: Sequence[Node], feeds: Mapping[int, Feeds]
) -> dict[tuple[int, ...], list[int]]:
    """Groups the feeds' indices by their path: each If's condition and each Loop's trip count."""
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
