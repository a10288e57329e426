"""Finds the quantised parts of a model, each with the reference's nodes that it stands for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from onnxdoctor.diff.running.checkpoints import span
from onnxdoctor.diff.running.locating import Survey
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Node

# The relative error above which two values cannot be counterparts; even a value that is all lost
# has an error of only 1.
UNLIKE = 2


class Site(NamedTuple):
    """A part of the quantised model between values that both models have."""

    ends: Mapping[str, str]  # the names of the site's results, by their names in the reference
    # The names of the values that `twins` may read, by their names in the reference.
    starts: Mapping[str, str]
    nodes: list[Node]  # the site's nodes in the quantised model
    twins: list[Node]  # the reference's nodes for it; none if the site only rounds a value


def sites_of(survey: Survey) -> Iterator[Site]:
    points = {
        ref: point
        for ref, point in survey.points.items()
        if point.free.is_measured and not UNLIKE < point.introduced < float("inf")
    }
    shared = {point.a.name: ref.name for ref, point in points.items()}
    by_maker = defaultdict(list)
    for ref, point in points.items():
        if ref.op.node and point.dtype in dtypes.FLOATS:
            by_maker[ref.op].append(point)
    ours, theirs = survey.b.model.main, survey.a.model.main
    for found in by_maker.values():
        own = span(found[0].b, points)
        nodes = ours.in_order({op.node for op in own.ops if op.node})
        if any(_is_quantised(node) for node in nodes):
            ends = {point.a.name: point.b.name for point in found}
            starts = {n: twin for n, twin in shared.items() if n not in ends or n in theirs.given}
            starts |= {name: name for name in theirs.required_inputs}
            starts |= {points[start].a.name: start.name for start in own.starts}
            twins = theirs.upstream(theirs.makers(ends.keys() - starts.keys()), starts)
            yield Site(ends, starts, nodes, theirs.in_order(twins))


def _is_quantised(node: Node) -> bool:
    inner = (n for body in node.subgraphs.values() for n in body.nested_nodes())
    return any(map(is_quantised, (node, *inner)))
