"""The values that two aligned graphs should have in common, and what lies between them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from onnxdoctor.diff import attributes
from onnxdoctor.diff.alignment import Alignment
from onnxdoctor.diff.flow import Op, Ref
from onnxdoctor.diff.rewrites import is_unpaired, namesakes, operand_pairs
from onnxdoctor.diff.stored import Weights
from onnxdoctor.model.schemas import standard


def candidates(alignment: Alignment) -> dict[Ref, list[Ref]]:
    """For each computed value of the second graph, in order, what it may be in the first.

    That is the result of the same node, or what the same node reads: after a rewrite these are
    two values, and only their numbers can tell which is meant.
    """
    a, b = alignment.a, alignment.b
    found: dict[Ref, dict[Ref, None]] = {ref: {} for op in b.ops for ref in op.results()}
    made = {ref for op in a.ops for ref in op.results()}
    pairs: list[tuple[Ref | None, Ref | None]] = [
        (r.partner, r) for r in found if r.partner in made
    ]
    for op in (*a.ops, *a.outputs):
        for ours, theirs in operand_pairs(op, op.partner) if op.partner else ():
            # Two values that both graphs have are not one: the node was rewired.
            if not op.node or is_unpaired(ours) or is_unpaired(theirs):
                pairs.append((ours, theirs))
    for ours, theirs in (*pairs, *namesakes(a, b).items()):
        if ours and theirs and theirs in found and not ours.op.weight:
            found[theirs][ours] = None
    return {ref: [*twins] for ref, twins in found.items() if twins}


class Span(NamedTuple):
    """The nodes of one side that compute a checkpoint from the checkpoints before it."""

    ops: list[Op]
    starts: list[Ref]


def span(end: Ref, checkpoints: Collection[Ref]) -> Span:
    ops = {end.op: None} if end.op.node else {}
    starts: dict[Ref, None] = {}
    waiting = [*ops]
    while waiting:
        for _, ref in waiting.pop().sources():
            if ref in checkpoints:
                starts[ref] = None
            elif ref.op.node and ref.op not in ops:
                ops[ref.op] = None
                waiting.append(ref.op)
    return Span([*ops], [*starts])


class Edits:
    """Which nodes of the second model compute something else than their partners."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    def may_differ(self, op: Op) -> bool:
        """False only where equal operands must give equal results."""
        a, b = self._weights.alignment.models
        return a is b or bool(op.bodies or (op.node and op.node.callee)) or self.is_changed(op)

    def is_changed(self, op: Op) -> bool:
        """Whether it is new, or has another version, settings or operands. Its bodies aside."""
        twin, (a, b) = op.partner, self._weights.alignment.models
        if twin is None or op.node is None:
            return True
        versions = (model.opsets.get(op.node.domain, 0) for model in (a, b))
        schemas = {standard(op.node.domain, op.op_type, v) or v for v in versions}
        same_operands = all(
            (x.partner == y or bool(x.op.weight and y.op.weight)) if x and y else x is y
            for x, y in operand_pairs(twin, op)
        )
        return len(schemas) > 1 or not same_operands or self.is_edited(op)

    def is_edited(self, op: Op) -> bool:
        """Whether its own attributes or the values of its weights differ."""
        twin = op.partner
        if twin is None or op.node is None or twin.node is None:
            return False
        if any(attributes.differences(twin.node, twin.attributes, op.node, op.attributes)):
            return True
        return any(pair not in self._weights.equal for pair in self._stored(twin, op))

    def is_retyped(self, op: Op) -> bool:
        pairs = self._stored(op.partner, op) if op.partner else ()
        return any(a.weight and b.weight and a.weight.dtype != b.weight.dtype for a, b in pairs)

    def _stored(self, a: Op, b: Op) -> Iterator[tuple[Op, Op]]:
        for ours, theirs in operand_pairs(a, b):
            if ours and theirs and ours.op.weight and theirs.op.weight:
                yield ours.op, theirs.op

    def is_rewired(self, op: Op) -> bool:
        """Whether it reads another of the values that both models have."""
        return op.partner is not None and any(
            ours and theirs and ours.partner and theirs.partner and ours.partner != theirs
            for ours, theirs in operand_pairs(op.partner, op)
        )
