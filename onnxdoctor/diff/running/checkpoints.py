"""Finds the values that two aligned graphs should share (checkpoints), and the nodes between."""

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
    """Maps the second graph's computed values, in order, to their possible matches in the first.

    A match is the result of the partner node, the value that a reader's partner reads, or a value
    that kept its name. After a rewrite these can be different values, and only comparing their
    numbers tells which is right.
    """
    a, b = alignment.a, alignment.b
    found: dict[Ref, dict[Ref, None]] = {ref: {} for op in b.ops for ref in op.results()}
    made = {ref for op in a.ops for ref in op.results()}
    pairs: list[tuple[Ref | None, Ref | None]] = [
        (r.partner, r) for r in found if r.partner in made
    ]
    for op in (*a.ops, *a.outputs):
        for ours, theirs in operand_pairs(op, op.partner) if op.partner else ():
            # If both values exist in both graphs, they are no match: the node was rewired.
            if not op.node or is_unpaired(ours) or is_unpaired(theirs):
                pairs.append((ours, theirs))
    for ours, theirs in (*pairs, *namesakes(a, b).items()):
        if ours and theirs and theirs in found and not ours.op.weight:
            found[theirs][ours] = None
    return {ref: [*twins] for ref, twins in found.items() if twins}


class Span(NamedTuple):
    """The nodes of one side that compute a checkpoint from the checkpoints before it."""

    ops: list[Op]
    starts: list[Ref]  # the earlier checkpoints that the nodes read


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
    """Tells which nodes of the second model compute something other than their partners do."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    def may_differ(self, op: Op) -> bool:
        """Whether the node could give another result than its partner, from equal inputs."""
        a, b = self._weights.alignment.models
        return a is b or bool(op.bodies or (op.node and op.node.callee)) or self.is_changed(op)

    def is_changed(self, op: Op) -> bool:
        """Whether the node is new, or differs in operator version, attributes, weights or inputs.

        Changes inside its subgraphs or its function do not count.
        """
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
        """Whether the node's attributes or weights differ from its partner's."""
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
        """Whether the node reads another value than its partner, of those that both models have."""
        return op.partner is not None and any(
            ours and theirs and ours.partner and theirs.partner and ours.partner != theirs
            for ours, theirs in operand_pairs(op.partner, op)
        )
