"""What goes round a Loop or a Scan, and what they stack."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import describe, type_name
from onnxdoctor.inference.facts import (
    UNKNOWN,
    Fact,
    Maybe,
    Seq,
    Tensor,
    Unknown,
    bare,
    complete,
    dims_in,
    join,
    map_dims,
    types_clash,
    unshaped,
)
from onnxdoctor.inference.faults import row
from onnxdoctor.inference.ops import subgraphs
from onnxdoctor.inference.ops.sequences import blame_creator
from onnxdoctor.inference.ops.subgraphs import Pass
from onnxdoctor.inference.rules.control_flow.loop_carried_type import LOOP_CARRIED_TYPE
from onnxdoctor.inference.rules.control_flow.subgraph_signature import SUBGRAPH_SIGNATURE
from onnxdoctor.inference.rules.types.sequence_elem_type import SEQUENCE_ELEM_TYPE
from onnxdoctor.inference.symbols import is_newer
from onnxdoctor.inference.values import Value
from onnxdoctor.symbolic import Dim, Expr, is_equal, lower, minimum, select, substitute

MAX_PASSES = 6


class Carried:
    """The values that go round a loop, widened until they hold at every iteration."""

    def __init__(
        self, node: Call, initial: Sequence[Fact], sources: Sequence[Value | None]
    ) -> None:
        self._node, self._initial, self._sources = node, initial, sources
        self._mark = node.walk.symbols.count
        self._starts: dict[Dim, Dim] = {}  # each size that varies, and what it begins as
        self._steps: dict[Dim, Dim] = {}  # and what one iteration makes of it
        self.facts = [bare(fact) for fact in initial]

    def settle(self, run: Callable[[Sequence[Fact], int | None], Pass], offset: int) -> Pass:
        """`run` walks the body, for one iteration or (None) for any."""
        node = self._node
        for attempt in range(MAX_PASSES + 1):
            if attempt == MAX_PASSES or node.walk.budget <= 0:
                self.facts = [unshaped(fact) for fact in self.facts]
            done = run(self.facts, None)
            results = [self._checked(done, i, offset) for i in range(len(self.facts))]
            self._steps = {}
            wider = [
                self._widen(done, old, new) for old, new in zip(self.facts, results, strict=True)
            ]
            if wider == self.facts:
                break
            self.facts = wider
        if attempt and not done.progress.faults and node.walk.budget > 0:
            subgraphs.add_failures(done, run(self._initial, 0))  # widening can hide them
        if done.progress.faults:
            self.facts = [join(old, new) for old, new in zip(self.facts, results, strict=True)]
        return done

    def _checked(self, done: Pass, index: int, offset: int) -> Fact:
        node, entering, leaving = self._node, self.facts[index], done.facts[index + offset]
        source, result = self._sources[index], done.values[index + offset]
        unwrapped = not isinstance(leaving, Maybe | Unknown)
        if isinstance(entering, Maybe) and unwrapped and not types_clash(entering.elem, leaving):
            message = "a carried value enters as an optional and leaves bare"
            node.tolerate(message, "wrap it with Optional")
            return Maybe(leaving)
        if not types_clash(entering, leaving):
            return leaving
        if done.progress.faults:  # which may well be why
            return UNKNOWN
        subgraphs.adopt(node, done)
        fault = node.fault(
            LOOP_CARRIED_TYPE,
            f"a carried value enters the body as {type_name(entering)}, "
            f"and leaves as {type_name(leaving)}",
            "it must keep its type: Cast it back, or Cast its initial value",
        )
        pairs = (("enters", source), ("leaves", result))
        fault.rows = tuple(
            row(role, value, node.walk.knowledge, ()) for role, value in pairs if value
        )
        if (
            isinstance(entering, Seq)
            and isinstance(leaving, Seq)
            and isinstance(leaving.elem, Tensor)
        ):
            fault.rule = SEQUENCE_ELEM_TYPE
            blame_creator(node, fault, source, leaving.elem.dtype)
        raise fault

    def _widen(self, done: Pass, old: Fact, new: Fact) -> Fact:
        def merge(before: Dim, after: Dim) -> Dim:
            if before in self._starts:
                self._steps[before] = after
            elif len(set(map(done.progress.knowledge.simplify, (before, after)))) > 1:
                varying = self._node.data_size("it changes from one iteration to the next")
                self._starts[varying] = before
                return varying
            return before

        new = complete(bare(new), unshaped(old))
        if isinstance(new, Seq | Maybe):
            new = new._replace(elem=subgraphs.outlasting(new.elem, self._mark))
        return complete(join(old, new, merge), unshaped(old)) if old != UNKNOWN else old

    def always_changes(self, size: Dim) -> bool:
        """Whether each iteration is proven to give this size another value."""
        steps = {s.atom: step for s, step in self._steps.items() if isinstance(s, Expr) and s.atom}
        return is_equal(substitute(size, steps), size) is False

    def after(self, trips: Dim) -> list[Fact]:
        """The carried values once the loop has run this many times."""
        finals: dict[Dim, Dim] = {}
        for size, step in self._steps.items():
            if not is_newer(step - size, self._mark):
                finals[size] = self._starts[size] + trips * (step - size)
            elif not is_newer(step, self._mark):
                finals[size] = select(minimum(trips, 1), step, self._starts[size])
        return [map_dims(fact, lambda dim: finals.get(dim, dim)) for fact in self.facts]


def check_steady(
    node: Call, carried: Carried, facts: Sequence[Fact], trips: Dim, least: int = 2
) -> None:
    """Scan outputs are stacked, and Scan's states are preallocated, so neither can change shape."""
    for size in (size for fact in facts for size in dims_in(fact)) if lower(trips) >= least else ():
        if carried.always_changes(size):
            what = "a state or a scan output" if node.op_type == "Scan" else "a scan output"
            raise node.fault(
                SUBGRAPH_SIGNATURE,
                f"{what} changes shape at each iteration",
                "only a value that a Loop carries may change shape; "
                "collect the others in a sequence",
            )


def stacked(node: Call, fact: Fact, trips: Dim, axis: int = 0) -> Fact:
    if not isinstance(fact, Tensor | Unknown):
        raise node.fault(
            SUBGRAPH_SIGNATURE,
            f"a scan output must be a tensor, not {describe(fact)}",
            "carry it instead",
        )
    if isinstance(fact, Unknown) or fact.shape is None:
        return complete(fact, Tensor())
    axis = node.axis(axis, fact.rank + 1)
    return fact.with_shape((*fact.shape[:axis], trips, *fact.shape[axis:]))
