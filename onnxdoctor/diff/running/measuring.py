"""Measures the error at each checkpoint, and how much of that error arises there.

A checkpoint is a value that both sides compute. The error that arises at one is measured, not
estimated: the second side computes the value once more, from the first side's values at the
checkpoints before it. Values are fetched in batches of bounded size.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeVar

import numpy as np

from onnxdoctor.comparison.pair import Pair
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.diff.alignment import Alignment
from onnxdoctor.diff.flow import Op, Ref
from onnxdoctor.diff.running.checkpoints import Edits, Span, candidates, span
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.arrays import dtype_of, numpy_dtype
from onnxdoctor.runtime.execution.run import Execution, run_all
from onnxdoctor.runtime.values import Value

BATCH = 1 << 27  # bytes of one side's values that are held at a time
SAMPLED = 32  # values that are compared though no change is next to them


Item = TypeVar("Item")


class CannotWatchError(Exception):
    """A side ran as a whole, but not with its inner values exposed."""


@dataclass(eq=False)
class Checkpoint:
    """A value that both sides compute, as `a` and as `b`, and how the two versions compare."""

    a: Ref
    b: Ref
    free: Comparison  # the comparison when each side runs from the model's inputs
    dtype: str | None  # the element type on the second side; None if the value is no tensor
    span: Span
    # The comparison when both sides start from the same operands; None if no error can arise here.
    local: Comparison | None = None

    @property
    def introduced(self) -> float:
        return self.local.error if self.local else 0.0


class Measurer:
    def __init__(
        self, alignment: Alignment, edits: Edits, a: Execution, b: Execution, pair: Pair
    ) -> None:
        self._alignment, self._a, self._b, self._pair = alignment, a, b, pair
        self._suspects = {
            op for op in alignment.b.ops if edits.may_differ(op) or _is_narrowed(op, pair)
        }
        self._size = _sizer(a)
        self._held: dict[str, Value] = {}  # the first side's values in the latest batch

    def measure(self) -> dict[Ref, Checkpoint]:
        """Compares the two sides at each checkpoint, in the order of the second graph."""
        points = {point.b: point for point in self._compare_unforced()}
        for point in points.values():
            point.span = span(point.b, points)
        erring = [
            point
            for point in points.values()
            if point.free.error and self._is_suspect(point, points)
        ]

        for point, _, value in self.forced(erring, points):
            point.local = self._verdict(point.a, point.b, value)
        return points

    def forced(
        self, wanted: Sequence[Checkpoint], points: Mapping[Ref, Checkpoint]
    ) -> Iterator[tuple[Checkpoint, Value, Value]]:
        """Yields each wanted checkpoint with its value on the first side and on the second.

        The second side computes its value from the first side's values at the checkpoints before.
        """

        def operands(point: Checkpoint) -> list[Ref]:
            return [point.a, *(points[start].a for start in point.span.starts)]

        for batch in self._batches(wanted, operands):
            theirs = self._forced(batch, points)
            yield from ((p, self._held[p.a.name], theirs.pop(p.b.name)) for p in batch)

    def _is_suspect(self, point: Checkpoint, points: Mapping[Ref, Checkpoint]) -> bool:
        """Whether error can arise between this checkpoint and the ones before it."""
        if any(not points[start].free.is_measured for start in point.span.starts):
            return False  # an operand of another shape or type cannot be fed to the second side
        return point.a.partner != point.b or not self._suspects.isdisjoint(point.span.ops)

    def _chosen(self, returned: Collection[Ref | None]) -> dict[Ref, list[Ref]]:
        """Chooses the values to compare, each with its candidates in the first graph.

        Error can arise only at a change, so the values next to one are taken, as are the outputs.
        Of the rest, a few large ones are enough for the chart of errors.
        """
        found = {
            ref: twins
            for ref, twins in candidates(self._alignment).items()
            if not any(self._pair.is_random(twin.name, ref.name) for twin in twins)
        }
        near = {ref for op in self._suspects for ref in (*op.results(), *op.operands, *op.captures)}
        sizes = sorted(self._size(twins[0].name) for twins in found.values())
        large = [
            ref
            for ref, twins in found.items()
            if self._size(twins[0].name) >= sizes[len(sizes) // 2]
        ]
        kept = {*near, *returned, *large[:: len(large) // SAMPLED + 1]}
        return {ref: twins for ref, twins in found.items() if ref in kept}

    def _compare_unforced(self) -> Iterator[Checkpoint]:
        returned = {op.operands[0] for op in self._alignment.b.outputs}
        wanted = self._chosen(returned)
        for batch in self._batches([*wanted], wanted.__getitem__):
            ours = [twin.name for ref in batch for twin in wanted[ref]]
            self._held = {}
            self._held, theirs = fetch((self._a, ours, {}), (self._b, [r.name for r in batch], {}))
            for ref in batch:
                value = theirs.pop(ref.name)
                verdicts = {twin: self._verdict(twin, ref, value) for twin in wanted[ref]}
                twin = min(verdicts, key=lambda t: (not verdicts[t].is_measured, verdicts[t].error))
                # Inside a rewrite, a value may have another layout or be quantised.
                if verdicts[twin].is_measured or ref in returned or self._a.model is self._b.model:
                    dtype = dtype_of(value) if isinstance(value, np.ndarray) else None
                    yield Checkpoint(twin, ref, verdicts[twin], dtype, Span([], []))

    def _forced(
        self, batch: Sequence[Checkpoint], points: Mapping[Ref, Checkpoint]
    ) -> dict[str, Value]:
        starts = {ref: points[ref] for point in batch for ref in point.span.starts}
        names = [point.a.name for point in (*batch, *starts.values())]
        if not self._held.keys() >= {*names}:
            self._held = {}
            [self._held] = fetch((self._a, names, {}))
        given = {
            ref.name: as_type(self._held[start.a.name], start.dtype)
            for ref, start in starts.items()
        }
        [theirs] = fetch((self._b, [point.b.name for point in batch], given))
        return theirs

    def _verdict(self, a: Ref, b: Ref, value: Value) -> Comparison:
        return self._pair.inner((a.name, b.name), self._held[a.name], value)

    def _batches(
        self, items: Iterable[Item], refs: Callable[[Item], Iterable[Ref]]
    ) -> Iterator[list[Item]]:
        batch: list[Item] = []
        sizes: dict[Ref, int] = {}
        total = 0
        for item in items:
            if total > BATCH:
                yield batch
                batch, sizes, total = [], {}, 0
            batch.append(item)
            for ref in refs(item):
                if ref not in sizes:
                    sizes[ref] = self._size(ref.name)
                    total += sizes[ref]
        if batch:
            yield batch


def _is_narrowed(op: Op, pair: Pair) -> bool:
    """Whether a node's result has another type than its partner's, as in a float16 conversion."""
    if not (op.node and op.partner and op.partner.node) or traits_of(op.node).rearranges:
        return False
    ours, theirs = (
        [dtype_in(value) for value in analysis.visit(node).results if value]
        for analysis, node in zip((pair.a, pair.b), (op.partner.node, op.node), strict=True)
    )
    return ours != theirs


def fetch(*requests: tuple[Execution, list[str], Mapping[str, Value]]) -> list[dict[str, Value]]:
    """Runs each side to get the named values, with the given values in place of computed ones.

    Raises CannotWatchError if a run fails.
    """
    found: list[dict[str, Value]] = []
    parts: dict[int, tuple[Execution, list[str]]] = {}
    for side, names, given in requests:
        found.append({name: side.feeds[name] for name in names if name in side.feeds})
        if made := [name for name in dict.fromkeys(names) if name not in side.feeds]:
            parts[len(found) - 1] = side.only(made, given), made
    outcomes = run_all(*(part for part, _ in parts.values()))
    for (number, (_, made)), outcome in zip(parts.items(), outcomes, strict=True):
        if outcome.failure:
            raise CannotWatchError(outcome.failure.message)
        found[number] |= zip(made, outcome.values.values(), strict=True)
    return found


def as_type(value: Value, dtype: str | None) -> Value:
    if not isinstance(value, np.ndarray) or dtype in (None, dtype_of(value)):
        return value
    with np.errstate(all="ignore"):  # an overflow here is the very error that is looked for
        return value.astype(numpy_dtype(str(dtype)))


def _sizer(side: Execution) -> Callable[[str], int]:
    """Makes a function that estimates a value's size in bytes, at 4 bytes an element.

    A value of unknown shape is taken to be as large as the 90th percentile of the others.
    """
    shapes = {name: v.shape for name, v in side.feeds.items() if isinstance(v, np.ndarray)}
    analysis = analyse(side.model, Pins(shapes=shapes))
    sizes = {
        name: 4 * prod(map(int, fact.shape))  # type: ignore[arg-type]
        for name, value in analysis.values(side.model.main).items()
        if value.from_data or name in side.model.main.producers
        if isinstance(fact := analysis.fact(value), Tensor)
        and fact.shape is not None
        and all(isinstance(size, int) for size in fact.shape)
    }
    ranked = sorted(sizes.values()) or [0]
    return lambda name: sizes.get(name, ranked[len(ranked) * 9 // 10])
