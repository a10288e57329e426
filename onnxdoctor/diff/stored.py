"""Pairs the weights of two aligned models by where they are read, and says which changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from onnxdoctor.diff import attributes
from onnxdoctor.diff.alignment import Alignment, pair_by
from onnxdoctor.diff.flow import Op
from onnxdoctor.diff.results import Change, Level
from onnxdoctor.diff.weights import Weight, difference
from onnxdoctor.support.wording import plural

Pair = tuple[Op, Op]


def name_of(constant: Op) -> str:
    return constant.node.outputs[0] if constant.node else constant.name


def _weight(constant: Op) -> Weight:
    assert constant.weight is not None
    return constant.weight


class Weights:
    def __init__(self, alignment: Alignment) -> None:
        self.alignment = alignment
        self.readers: dict[Op, list[Op]] = {}
        self.constants: tuple[list[Op], list[Op]] = ([], [])
        for side, constants in enumerate(self.constants):
            for flow in alignment.flows(side):
                constants += flow.constants
                for op in flow.weighted:
                    for ref in op.operands:
                        if ref and ref.op.weight:
                            self.readers.setdefault(ref.op, []).append(op)

        # Each pair of weights, mapped to the first pair of nodes that read them at the same input,
        # or to None if the weights were paired by content or name.
        self.met: dict[Pair, Pair | None] = {}
        weighted = (op for flow, _ in alignment.graphs for op in flow.weighted)
        for a, b in ((op, op.partner) for op in weighted if op.partner):
            for ours, theirs in zip(a.operands, b.operands, strict=False):
                if ours and theirs and ours.op.weight and theirs.op.weight:
                    self.met.setdefault((ours.op, theirs.op), (a, b))
        self.met |= dict.fromkeys(self._pair_the_rest())
        self.equal = {pair for pair in self.met if _weight(pair[0]).equals(_weight(pair[1]))}

    def _pair_the_rest(self) -> Iterator[Pair]:
        """Pairs the weights that no pair of nodes reads: by content, and failing that by name."""
        taken = {op for pair in self.met for op in pair}
        for flows in self.alignment.graphs:
            ours, theirs = ([op for op in flow.constants if op not in taken] for flow in flows)
            yield from pair_by(ours, theirs, self._twin_key, self._content_key, self._name_key)

    def _twin_key(self, op: Op) -> object:
        return name_of(op), _weight(op).key

    def _content_key(self, op: Op) -> object:
        return op in self.readers, _weight(op).key

    def _name_key(self, op: Op) -> object:
        """Keys a weight by name, and by shape if it is read: a rewrite may reuse a name."""
        return name_of(op), op in self.readers and _weight(op).shape

    @cached_property
    def _kept(self) -> set[Op]:
        return {op for pair in self.equal for op in pair}

    def is_swap(self, a: Op, b: Op) -> bool:
        """Whether `a` and `b` are different weights that both models have unchanged.

        A node that reads `b` in place of `a` was then rewired, and no weight has changed.
        """
        return (a, b) not in self.equal and a in self._kept and b in self._kept

    @cached_property
    def pairs(self) -> list[Pair]:
        return [pair for pair in self.met if pair in self.equal or not self.is_swap(*pair)]

    @cached_property
    def renamed(self) -> list[Pair]:
        """The pairs of weights whose names differ. Merging equal weights is not a renaming."""
        partners = Counter(op for pair in self.pairs for op in pair)
        alone = ((a, b) for a, b in self.pairs if partners[a] == partners[b] == 1)
        return [(a, b) for a, b in alone if name_of(a) != name_of(b)]

    def unreadable(self, side: int) -> list[Weight]:
        kinds = (kind for flow in self.alignment.flows(side) for kind in flow.kinds.values())
        held = [weight for kind in kinds for weight in attributes.weights_in(kind.attributes)]
        return [w for w in (*map(_weight, self.constants[side]), *held) if not w.is_readable]

    def changes(self) -> Iterator[Change]:
        for a, b in self.pairs:
            if (a, b) not in self.equal:
                yield self._changed(a, b)
            elif (a.node is None) != (b.node is None):
                what = "a Constant became an initializer"
                what = what if a.node else "an initializer became a Constant"
                places = a.location(name_of(a)), b.location(name_of(b))
                yield Change(Level.STRUCTURE, *places, f"`{name_of(a)}`: {what}", what)
        yield from self._unused()

    def _changed(self, a: Op, b: Op) -> Change:
        ours, theirs = self.met[a, b] or (self.readers.get(op, [op])[0] for op in (a, b))
        found = difference(_weight(a), _weight(b))
        others = len({*self.readers.get(a, ())}) - 1
        use = f", read by {ours.title}" if a in self.readers else ""
        use += f" and {plural(others, 'more node')}" if others > 0 else ""
        places = ours.location(name_of(a)), theirs.location(name_of(b))
        message = f"`{name_of(a)}`{use}: {found.message}"
        return Change(Level.WEIGHTS, *places, message, found.pattern, drift=found.drift)

    def _unused(self) -> Iterator[Change]:
        """Yields the unused weights that were added or removed.

        A weight that a node reads is left out, since the change to that node is reported.
        """
        paired = {op for pair in self.met for op in pair}
        for flows in self.alignment.graphs:
            for flow, verb in zip(flows, ("removed", "added"), strict=True):
                for op in flow.constants:
                    if op in paired or op in self.readers or name_of(op) in flow.graph.inputs:
                        continue
                    at = op.location(name_of(op))
                    before, after = (at, None) if flow is flows[0] else (None, at)
                    text = f"`{name_of(op)}`, an unused {_weight(op).type}, was {verb}"
                    level = Level.STRUCTURE if op.node else Level.WEIGHTS
                    yield Change(level, before, after, text, f"unused tensor {verb}")
