"""Helpers for matching two graphs: forming pairs of operations, and undoing chance pairs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice, zip_longest
from typing import TypeVar

from onnxdoctor.diff.flow import Flow, Op

MAX_VOTES = 10_000  # values that `names_are_kept` looks at; a larger graph is sampled
TELLING_SIZE = 8  # a weight with this many elements can identify the node that reads it

Item = TypeVar("Item")


def pair_up(
    ours: Iterable[tuple[Hashable, Item]],
    theirs: Iterable[tuple[Hashable, Item]],
    *,
    in_order: bool = False,
) -> Iterator[tuple[Item, Item]]:
    """Pairs the items of the two sides that have equal keys.

    A key that several items of one side share is skipped, unless `in_order` is set: then those
    items are paired in the order given.
    """
    groups: dict[Hashable, tuple[list[Item], list[Item]]] = {}
    for key, item in ours:
        groups.setdefault(key, ([], []))[0].append(item)
    for key, item in theirs if groups else ():
        if key in groups:
            groups[key][1].append(item)
    for left, right in groups.values():
        if in_order or len(left) == len(right) == 1:
            yield from zip(left, right, strict=False)


def link(a: Op, b: Op) -> None:
    a.partner, b.partner = b, a


def reads_alike(a: Op, b: Op) -> bool:
    """Whether two operations read matching values at every input. Any two weights match."""
    for ours, theirs in zip_longest(a.operands, b.operands):
        if ours is None or theirs is None:
            is_alike = ours is theirs
        elif ours.op.weight and theirs.op.weight:
            continue
        else:
            is_alike = ours.op.partner is theirs.op and ours.slot == theirs.slot
        if not is_alike:
            return False
    return True


def names_are_kept(a: Flow, b: Flow) -> bool:
    """Whether value names can be trusted to mean the same in both graphs.

    They can if, among the paired nodes' results whose name both graphs use, at least four in five
    have the same name as their partner.
    """
    votes = [0, 0]
    for name, (op, slot) in islice(a.values.items(), 0, None, len(a.values) // MAX_VOTES + 1):
        if op.node and op.partner and name in b.values:
            votes[b.values[name] == (op.partner, slot)] += 1
    return votes[True] >= 4 * votes[False]


def undo_coincidences(a: Flow, b: Flow) -> None:
    """Unpairs one or two nodes that matched by chance, in the middle of unmatched nodes.

    Where a part of the graph was rewritten, both versions may well contain a Cast or a Mul that
    have nothing to do with each other.
    """
    spare = {op.operator for flow in (a, b) for op in flow.ops if op.partner is None}

    def neighbours(op: Op) -> list[Op]:
        return [r.op for _, r in op.sources()] + [u.reader for u in op.flow.readers.get(op, ())]

    def company(op: Op) -> set[Op]:
        """Gives the neighbours of `op` whose partners are also neighbours of its partner."""
        theirs = {other.partner for other in neighbours(op.partner)} if op.partner else set()
        return {other for other in neighbours(op) if other in theirs}

    def is_doubtful(op: Op) -> bool:
        twin = op.partner
        if twin is None or op.kind.operator not in spare or (op.name and op.name == twin.name):
            return False
        return not (has_telling_weight(op) and op.outline == twin.outline)

    def is_anchored(op: Op) -> bool:
        """Whether the first input comes from a trusted pair: a quick test that most nodes pass."""
        ours, theirs = op.operands[:1], op.partner.operands[:1] if op.partner else ()
        if not (ours and theirs and ours[0] and theirs[0]):
            return False
        return ours[0].op.partner is theirs[0].op and not is_doubtful(ours[0].op)

    for op in a.ops:
        if op.kind.operator not in spare or is_anchored(op) or not is_doubtful(op):
            continue
        island = {op, *company(op)}
        if len(island) <= 2 and all(is_doubtful(o) and company(o) <= island for o in island):
            for member in island:
                assert member.partner is not None
                member.partner.partner = None
                member.partner = None


def has_telling_weight(op: Op) -> bool:
    return any(ref and ref.op.weight and ref.op.weight.size >= TELLING_SIZE for ref in op.operands)
