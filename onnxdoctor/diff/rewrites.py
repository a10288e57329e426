"""Groups the unmatched nodes into rewrites: the nodes that went, and those that replaced them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from onnxdoctor.diff.flow import Flow, Op, Ref
from onnxdoctor.diff.pairing import names_are_kept
from onnxdoctor.diff.results import Change, Level
from onnxdoctor.support.wording import series

MAX_OPERATORS = 6  # operators listed for one side of a rewrite; more are abbreviated


@dataclass
class Rewrite:
    old: list[Op] = field(default_factory=list)
    new: list[Op] = field(default_factory=list)


def is_unpaired(ref: Ref | None) -> bool:
    """Whether the value is computed by a node that has no counterpart in the other model."""
    return bool(ref and ref.op.node and not ref.op.weight and not ref.op.partner)


def operand_pairs(a: Op, b: Op) -> Iterator[tuple[Ref | None, Ref | None]]:
    return zip_longest(a.operands, b.operands)


def namesakes(a: Flow, b: Flow) -> dict[Ref, Ref]:
    """Pairs the values that have one name in both graphs, but come from unmatched nodes in each."""
    made = (ref for op in a.ops if op.partner is None for ref in op.results())
    found = {
        ref: b.values[ref.name]
        for ref in made
        if a.values[ref.name] == ref and is_unpaired(b.values.get(ref.name))
    }
    return found if found and names_are_kept(a, b) else {}


def rewrites(a: Flow, b: Flow) -> list[Rewrite]:
    """Groups the unmatched nodes of two graphs into rewrites.

    Two nodes belong to one rewrite if one reads the other, or if they produce corresponding values
    in the two graphs. A value that kept its name separates one rewrite from the next.
    """
    leaders = {op: op for flow in (a, b) for op in flow.ops if op.partner is None}

    def leader(op: Op) -> Op:
        while leaders[op] is not op:
            leaders[op] = leaders[leaders[op]]
            op = leaders[op]
        return op

    def join(x: Op, y: Op) -> None:
        if x in leaders and y in leaders:
            leaders[leader(x)] = leader(y)

    if not leaders:
        return []
    seams = namesakes(a, b)
    cuts = {*seams, *seams.values()}
    for op in leaders:
        for _, ref in op.sources():
            if ref not in cuts:
                join(op, ref.op)
    readers = {use.reader for op in leaders if op.flow is a for use in a.readers.get(op, ())}
    met = [
        pair
        for op in (*a.ops, *a.outputs)
        if op in readers and op.partner
        for pair in operand_pairs(op, op.partner)
    ]
    for ours, theirs in (*seams.items(), *met):
        if ours and theirs:
            join(ours.op, theirs.op)
    groups: dict[Op, Rewrite] = {}
    for op in leaders:
        rewrite = groups.setdefault(leader(op), Rewrite())
        (rewrite.old if op.flow is a else rewrite.new).append(op)
    return list(groups.values())


def describe(rewrite: Rewrite) -> Change:
    old, new = rewrite.old, rewrite.new
    if old and new:
        pattern = f"{_operators(old)} became {_operators(new)}"
        message = f"{_named(old)} became {_operators(new)}"
    else:
        verb = "added" if new else "removed"
        pattern = f"{_operators(old or new)} {verb}"
        message = f"{_named(old or new)} {'was' if len(old or new) == 1 else 'were'} {verb}"
    before, after = (tuple(op.location() for op in ops) for ops in (old, new))
    places = before[-1] if old else None, after[-1] if new else None
    return Change(Level.STRUCTURE, *places, message, pattern, nodes=(before, after))


def _operators(ops: Sequence[Op]) -> str:
    """Lists the operators with their counts, the commonest first, whatever the nodes' order."""
    counts = sorted(Counter(op.op_type for op in ops).items(), key=lambda c: (-c[1], c[0]))
    words = [name if count == 1 else f"{count:,} {name}" for name, count in counts]
    if len(words) > MAX_OPERATORS:
        return f"{len(ops):,} nodes ({', '.join(words[:3])}, …)"
    return series(words)


def _named(ops: Sequence[Op]) -> str:
    return ops[0].title if len(ops) == 1 else f"{_operators(ops)}, up to {ops[-1].title},"
