"""Works out from the errors at the checkpoints which nodes are to blame."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from math import inf

from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.pair import Pair
from onnxdoctor.diff import static
from onnxdoctor.diff.alignment import Alignment
from onnxdoctor.diff.flow import Op, Ref
from onnxdoctor.diff.results import Discrepancy, Divergence
from onnxdoctor.diff.running.checkpoints import Edits, span
from onnxdoctor.diff.running.descending import descend
from onnxdoctor.diff.running.measuring import Checkpoint, Measurer, as_type, fetch
from onnxdoctor.diff.running.unchaining import unchained
from onnxdoctor.diff.stored import Weights
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.quantised import result_scale
from onnxdoctor.model import dtypes
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.values import Value, type_of

# An error counts as undone by later nodes if less than this share of it reaches the outputs.
UNDONE = 0.02
MAX_TRIALS = 2  # suspected masks that are tested for their effect on the outputs
WILD = 0.5  # a value with a larger relative error than this may be a mask


class Survey:
    """The errors at all checkpoints. `wrong` names the outputs to explain, in the first model."""

    def __init__(
        self, weights: Weights, a: Execution, b: Execution, pair: Pair, wrong: Collection[str]
    ) -> None:
        if a.model is not b.model and (opened := unchained(b.model, a.model)):
            weights, b = static.compare(a.model, opened).weights, b._replace(model=opened)
            pair = replace(pair, b=analyse(opened))
        self.alignment, self._edits = weights.alignment, Edits(weights)
        self.a, self.b, self.pair, self.wrong = a, b, pair, wrong
        self.points = self.measurer(a.feeds, b.feeds).measure()
        self.blame = _Blame(self.alignment, self._edits, self.points, wrong)

    def measurer(self, ours: Mapping[str, Value], theirs: Mapping[str, Value]) -> Measurer:
        a, b = self.a._replace(feeds=ours), self.b._replace(feeds=theirs)
        return Measurer(self.alignment, self._edits, a, b, self.pair)

    def is_harmless(self, point: Checkpoint) -> bool:
        """Whether the first side's outputs stay the same when it gets the second's value here."""
        names = [*self.wrong]
        ours, theirs = fetch((self.a, [point.a.name, *names], {}), (self.b, [point.b.name], {}))
        given = as_type(theirs[point.b.name], getattr(type_of(ours[point.a.name]), "dtype", None))
        [after] = fetch((self.a, names, {point.a.name: given}))
        return point.a.name not in names and all(compare(after[n], ours[n]).match for n in names)


def locate(survey: Survey) -> Divergence:
    blame, points = survey.blame, survey.points
    sources = blame.sources()
    # Masks that hide positions with different large numbers differ wildly, and only a trial tells
    # whether that affects the outputs.
    for point in [p for p in sources[:-1] if _is_wild(p) and not blame.is_undone(p)][:MAX_TRIALS]:
        if survey.is_harmless(point):
            sources.remove(point)
    first = blame.first(sources)
    if first is None:
        return Divergence()
    discrepancy = blame.discrepancy(first)
    if inner := descend(
        survey.alignment, blame.culprits(first)[1], survey.a, survey.b, survey.pair
    ):
        discrepancy = inner
    ranked = sorted(sources, key=lambda point: (blame.is_undone(point), -point.introduced))
    profile = [
        point.free.error
        for point in points.values()
        if point.dtype in dtypes.FLOATS and not blame.is_undone(point)
    ]
    return Divergence(discrepancy, tuple(map(blame.discrepancy, ranked)), tuple(profile))


class _Blame:
    def __init__(
        self,
        alignment: Alignment,
        edits: Edits,
        points: Mapping[Ref, Checkpoint],
        wrong: Collection[str],
    ) -> None:
        self._edits, self._points = edits, points
        self._ours = {point.a for point in points.values()}
        # How much of each checkpoint's error reaches a wrong output: the smallest error along a
        # path to such an output, on the path where that is largest.
        ends = (op.partner for op in alignment.a.outputs if op.name in wrong and op.partner)
        self._reach: dict[Ref | None, float] = {op.operands[0]: inf for op in ends}
        for ref, point in reversed([*points.items()]):
            left = self._reach[ref] = min(self._reach.get(ref, 0.0), point.free.error)
            for start in point.span.starts:
                self._reach[start] = max(self._reach.get(start, 0.0), left)

    def sources(self) -> list[Checkpoint]:
        """Lists the checkpoints that add more error than rounding does to a wrong output."""
        return [
            point
            for point in self._points.values()
            if point.local and min(point.introduced, self._reach[point.b]) > point.local.noise
        ]

    def is_undone(self, point: Checkpoint) -> bool:
        """Whether later nodes cancel nearly all of the error at this checkpoint.

        That happens to a mask with another fill value, or a factor that a rewrite moved to a later
        node.
        """
        reach = self._reach[point.b]
        return reach < UNDONE * min(point.free.error, 1) and (
            reach <= point.free.noise or not self._is_plain_edit(point)
        )

    def _is_plain_edit(self, point: Checkpoint) -> bool:
        edits = self._edits
        return any(edits.is_edited(op) and not edits.is_retyped(op) for op in point.span.ops)

    def first(self, sources: list[Checkpoint]) -> Checkpoint | None:
        """Finds the first source that is edited, or whose own error exceeds the tolerance.

        Sources whose error is undone later are passed over, unless all are. If no source qualifies,
        gives the first checkpoint where the accumulated error exceeds the tolerance.
        """
        lasting = [point for point in sources if not self.is_undone(point)] or sources
        grave = (p for p in lasting if (p.local and not p.local.match) or self._is_plain_edit(p))
        summed = (
            point
            for point in self._points.values()
            if self._reach[point.b] and not point.free.match and not self.is_undone(point)
        )
        return next(grave, None) or next(summed, None)

    def culprits(self, point: Checkpoint) -> tuple[Op, Op]:
        """Chooses the node to blame for a checkpoint's error, in the first model and the second.

        The earliest edited or rewired node of the span is preferred, then a QLinear node, then the
        earliest unmatched node, and last the node that produces the value.
        """
        edits = self._edits
        ours = span(point.a, self._ours).ops
        for op in sorted(point.span.ops, key=_position):
            if op.partner and op.partner in ours and (edits.is_edited(op) or edits.is_rewired(op)):
                return op.partner, op
        for op in point.span.ops:  # blame the QLinear node, not the conversions around it
            if op.node and result_scale(op.node):
                namesakes = (twin for twin in ours if op.op_type.endswith(twin.op_type))
                return next(namesakes, point.a.op), op
        a, b = (
            min((op for op in ops if op.partner is None), key=_position, default=end)
            if end.partner
            else end
            for ops, end in ((ours, point.a.op), (point.span.ops, point.b.op))
        )
        return a, b

    def discrepancy(self, point: Checkpoint) -> Discrepancy:
        a, b = self.culprits(point)
        before = (self._points[start] for start in point.span.starts)
        inherited = max((p.free.error for p in before if not self.is_undone(p)), default=0.0)
        ours, theirs = (
            op.location(end.name if op is end.op else op.results()[0].name)
            for op, end in ((a, point.a), (b, point.b))
        )
        return Discrepancy(
            ours, theirs, point.free.error, inherited, point.introduced, point.free.reason
        )


def _is_wild(point: Checkpoint) -> bool:
    return point.free.is_measured and point.introduced > WILD


def _position(op: Op) -> int:
    return op.node.index if op.node else -1
