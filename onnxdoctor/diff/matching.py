"""Pairs the operations of two graphs, by spreading out from the pairs that are already known.

The matching rules are ranked by how much evidence they ask for, and a rule gets its turn only while
all the surer ones have nothing left to do. Each rule looks at each pair once, and only at its
neighbourhood, so the work grows linearly with the graphs.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial
from operator import attrgetter
from typing import TypeAlias

from onnxdoctor.diff.flow import Flow, Op
from onnxdoctor.diff.pairing import (
    has_telling_weight,
    link,
    names_are_kept,
    pair_up,
    reads_alike,
    undo_coincidences,
)

MAX_GAP = 5  # unmatched nodes in a row that are stepped over in search of a pair
MAX_SEARCHED = 48  # nodes after which such a search stops widening

Pair: TypeAlias = tuple[Op, Op]
Likeness: TypeAlias = Callable[[Op], Hashable]
Keyed: TypeAlias = Iterable[tuple[Hashable, Op]]
Heuristic: TypeAlias = Callable[[Op, Op], Iterable[Pair]]

LABEL, OUTLINE, OPERATOR = map(attrgetter, ("label", "outline", "kind.operator"))


def match(a: Flow, b: Flow) -> None:
    """Sets the `partner` of each operation that has a counterpart in the other graph.

    The inputs, the outputs and the values captured from outer graphs must already be linked.
    """
    _Matcher(a, b).run()
    undo_coincidences(a, b)


class _Once(list[Callable[[], Iterable[Pair]]]):
    """A matching rule that looks at the whole of both graphs, and so runs only once."""


class _Matcher:
    def __init__(self, a: Flow, b: Flow) -> None:
        self.flows = a, b
        self.free = [{*a.ops}, {*b.ops}]  # the unpaired operations of each graph
        self.fresh: deque[Op] = deque()  # paired, and not yet seen by any rule
        for flow in self.flows:
            for op, uses in flow.readers.items():
                op.readers_left = len(uses)
                for use in uses:
                    use.reader.sources_left += 1
        for op in dict.fromkeys([*a.inputs, *a.outputs, *(op for op in a.readers if op.partner)]):
            if op.partner:
                self._accept(op, op.partner)

    def _accept(self, a: Op, b: Op) -> None:
        link(a, b)
        self.fresh.append(a)
        self._settle(0, a)
        self._settle(1, b)

    def _settle(self, side: int, op: Op) -> None:
        flow = self.flows[side]
        self.free[side].discard(op)
        for use in flow.readers.get(op, ()):
            use.reader.sources_left -= 1
        if op.flow is flow:
            for ref in (*op.operands, *op.captures) if op.captures else op.operands:
                if ref:  # this also counts down a weight, whose count is never read
                    ref.op.readers_left -= 1

    def run(self) -> None:
        def near(keys: Callable[..., Keyed], likeness: Likeness) -> Heuristic:
            return lambda a, b: pair_up(keys(0, a, likeness), keys(1, b, likeness))

        def gap(step: Callable[..., Iterable[Op]], like: Likeness) -> Heuristic:
            return partial(self._across_gap, step, like)

        rules: list[Heuristic | _Once] = [
            self._next_alike,
            self._previous_alike,
            near(self._same_sources, self._edit_key),
            near(self._same_readers, self._edit_key),
            _Once([self._by_weights]),
            near(self._shared_reader, LABEL),
            near(self._shared_source, LABEL),
            near(self._same_sources, OPERATOR),
            near(self._shared_reader, OUTLINE),
            near(self._shared_source, OUTLINE),
            _Once([self._by_name]),
            near(self._shared_reader, OPERATOR),
            gap(self._readers, LABEL),
            gap(self._sources, LABEL),
            near(self._shared_source, OPERATOR),
            gap(self._readers, OUTLINE),
            gap(self._sources, OUTLINE),
            self._duplicates,
            gap(self._readers, self._operator_key),
            _Once([self._unconnected]),
        ]
        # Each rule has a queue of pairs to look at. It passes a pair on to the next rule's queue
        # only if the pair still had an unpaired neighbour.
        queues = [self.fresh, *(deque[Op]() for _ in rules)]
        rank, (ours, theirs) = 0, self.free
        while rank < len(rules) and ours and theirs:
            rule, queue, proposed = rules[rank], queues[rank], []
            if isinstance(rule, _Once):
                queues[rank + 1].extend(queue)
                queue.clear()
                proposed = list(rule.pop()()) if rule else []
            else:
                while queue and not proposed:
                    op = queue.popleft()
                    if op.partner and (op.readers_left or op.sources_left):
                        proposed = list(rule(op, op.partner))
                        queues[rank + 1].append(op)
            rank += not proposed
            for a, b in proposed:
                if a in ours and b in theirs:
                    self._accept(a, b)
                    rank = 0

    def _next_alike(self, a: Op, b: Op) -> Iterable[Pair]:
        """Pairs readers of `a` and `b` that are equal nodes on matching inputs.

        Most pairs are found this way, and most have one candidate on each side, hence the short
        cut.
        """
        ours = self._ready_readers(0, a) if a.readers_left else None
        if not ours or not (theirs := self._ready_readers(1, b)):
            return ()
        if len(ours) == len(theirs) == 1:
            (x,), (y,) = ours, theirs
            if x.label == y.label and not (x.captures or y.captures) and reads_alike(x, y):
                return [(x, y)]
        return pair_up(self._same_sources(0, a, LABEL), self._same_sources(1, b, LABEL))

    def _previous_alike(self, a: Op, b: Op) -> Iterable[Pair]:
        """Pairs producers of the inputs of `a` and `b` that are equal and have matching readers."""
        ours = self._ready_sources(0, a) if a.sources_left else None
        if not ours or not (theirs := self._ready_sources(1, b)):
            return ()
        if len(ours) == len(theirs) == 1:
            (x,), (y,) = ours, theirs
            uses = [(r.partner, at, result) for r, at, result in self.flows[0].readers[x]]
            if x.label == y.label and uses == self.flows[1].readers[y]:
                return [(x, y)]
        return pair_up(self._same_readers(0, a, LABEL), self._same_readers(1, b, LABEL))

    def _ready_sources(self, side: int, op: Op) -> set[Op]:
        """Gives the unpaired producers of `op`'s inputs whose readers are all paired."""
        found, free = set(), self.free[side]
        for ref in (*op.operands, *op.captures) if op.flow is self.flows[side] else ():
            if ref and not ref.op.readers_left and ref.op in free:
                found.add(ref.op)
        return found

    def _ready_readers(self, side: int, op: Op) -> set[Op]:
        """Gives the unpaired readers of `op` whose inputs all come from paired operations."""
        found, free = set(), self.free[side]
        for reader, _, _ in self.flows[side].readers.get(op, ()):
            if not reader.sources_left and reader in free:
                found.add(reader)
        return found

    def _unpaired(self, side: int) -> list[Op]:
        return [op for op in self.flows[side].ops if op.partner is None]

    def _readers(self, side: int, op: Op) -> Iterable[Op]:
        uses = self.flows[side].readers.get(op, ())
        return dict.fromkeys([use.reader for use in uses if use.reader in self.free[side]])

    def _sources(self, side: int, op: Op) -> Iterable[Op]:
        inside = op.flow is self.flows[side]
        return dict.fromkeys([r.op for _, r in op.sources() if inside and r.op in self.free[side]])

    # The next four methods give keys for `pair_up`. So that the keys of both graphs can be equal, a
    # key refers to a pair by its operation in the first graph.

    def _same_sources(self, side: int, op: Op, likeness: Likeness) -> Keyed:
        for reader in self._readers(side, op):
            if not reader.sources_left:
                read = [(at, r.op.partner if side else r.op, r.slot) for at, r in reader.sources()]
                yield (likeness(reader), frozenset(read)), reader

    def _same_readers(self, side: int, op: Op, likeness: Likeness) -> Keyed:
        for source in self._sources(side, op):
            if not source.readers_left:
                uses = self.flows[side].readers[source]
                read = [(r.partner if side else r, at, result) for r, at, result in uses]
                yield (likeness(source), frozenset(read)), source

    def _shared_source(self, side: int, op: Op, likeness: Likeness) -> Keyed:
        for reader, slot, result in self.flows[side].readers.get(op, ()):
            if reader in self.free[side]:
                yield (likeness(reader), slot, result), reader

    def _shared_reader(self, side: int, op: Op, likeness: Likeness) -> Keyed:
        for slot, ref in op.sources() if op.flow is self.flows[side] else ():
            if ref.op in self.free[side]:
                yield (likeness(ref.op), slot, ref.slot), ref.op

    @cached_property
    def _landmarks(self) -> dict[Op, Op]:
        """Maps each operation that its weights identify to its counterpart, in both directions."""

        marked = (
            [(op.label, op) for op in f.weighted if has_telling_weight(op)] for f in self.flows
        )
        found = dict(pair_up(*marked))
        return found | {b: a for a, b in found.items()}

    def _edit_key(self, op: Op) -> Hashable:
        """Gives the key by which a node is paired with an edited version of itself.

        A node whose weights turn up in the other graph cannot be the edited version of a node whose
        weights do not.
        """
        return op.operator, op in self._landmarks

    @cached_property
    def _operator_counts(self) -> list[Counter[object]]:
        return [Counter(map(OPERATOR, flow.ops)) for flow in self.flows]

    def _operator_key(self, op: Op) -> Hashable:
        """Gives the operator as a key, but only if both graphs have equally many such nodes.

        Otherwise the operator alone is no evidence, and the key matches nothing.
        """
        ours, theirs = self._operator_counts
        return op.operator if ours[op.operator] == theirs[op.operator] else op

    def _by_weights(self) -> Iterable[Pair]:
        return self._landmarks.items()

    def _by_name(self) -> Iterable[Pair]:
        def named(side: int) -> Keyed:
            ops = self._unpaired(side)
            return [((op.operator, *op.node.outputs[:1]), op) for op in ops if op.node]

        found = list(pair_up(named(0), named(1)))
        return found if found and names_are_kept(*self.flows) else ()

    def _across_gap(
        self, step: Callable[[int, Op], Iterable[Op]], likeness: Likeness, a: Op, b: Op
    ) -> Iterable[Pair]:
        """Finds the nearest pair of like nodes beyond some that were added, removed or replaced."""

        def nearby(side: int, start: Op) -> dict[Op, int]:
            depths, queue = {start: 0}, [start]
            for op in queue:
                if depths[op] <= MAX_GAP and len(depths) < MAX_SEARCHED:
                    found = [o for o in step(side, op) if o not in depths][:MAX_SEARCHED]
                    depths |= dict.fromkeys(found, depths[op] + 1)
                    queue += found
            del depths[start]
            return depths

        ours = nearby(0, a)
        theirs = nearby(1, b) if ours else {}
        surplus = len(self.free[0]) - len(self.free[1])

        def cost(pair: Pair) -> tuple[int, int]:
            x, y = ours[pair[0]], theirs[pair[1]]
            return max(x, y), abs(surplus - (x - y))

        alike = [(x, y) for x in ours for y in theirs if likeness(x) == likeness(y)]
        rivals = Counter((cost(pair), op) for pair in alike for op in pair)
        clear = [pair for pair in alike if all(rivals[cost(pair), op] == 1 for op in pair)]
        return sorted(clear, key=cost)[:1]

    @cached_property
    def _downstream_hashes(self) -> dict[Op, int]:
        """Maps each operation to a hash of itself and everything downstream of it."""
        found: dict[Op, int] = {}
        for flow in self.flows:
            for op in reversed(flow.ops):
                after = [hash((found.get(r, 0), *rest)) for r, *rest in flow.readers.get(op, ())]
                found[op] = hash((op.label, *sorted(after)))
        return found

    def _downstream_hash(self, op: Op) -> int:
        return self._downstream_hashes[op]

    def _duplicates(self, a: Op, b: Op) -> Iterable[Pair]:
        """Pairs duplicate nodes that read the same values: by what follows them, then in order."""
        ours, theirs = self._ready_readers(0, a), self._ready_readers(1, b)
        if {*map(LABEL, ours)}.isdisjoint(map(LABEL, theirs)):
            return
        for like in (self._downstream_hash, LABEL):
            keyed = self._same_sources(0, a, like), self._same_sources(1, b, like)
            yield from pair_up(*keyed, in_order=True)

    def _unconnected(self) -> Iterable[Pair]:
        """Pairs the leftover operations that read only weights, which no other rule has reached."""
        roots = [[op for op in self._unpaired(side) if not any(op.sources())] for side in (0, 1)]
        for like in (self._downstream_hash, LABEL) if all(roots) else ():
            yield from pair_up(*([(like(op), op) for op in ops] for ops in roots), in_order=True)
