"""Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import describe, show, type_name
from onnxdoctor.inference.facts import (
    ANY_SIZE,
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
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.symbols import is_newer, is_raw
from onnxdoctor.inference.values import Value
from onnxdoctor.symbolic import (
    Dim,
    Expr,
    at_least,
    is_equal,
    lower,
    maximum,
    minimum,
    select,
    substitute,
)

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
            "loop-carried-type",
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
            fault.rule = "sequence-elem-type"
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


def _check_steady(
    node: Call, carried: Carried, facts: Sequence[Fact], trips: Dim, least: int = 2
) -> None:
    """Scan outputs are stacked, and Scan's states are preallocated, so neither can change shape."""
    for size in (size for fact in facts for size in dims_in(fact)) if lower(trips) >= least else ():
        if carried.always_changes(size):
            raise node.fault(
                "subgraph-signature",
                f"{'a state or ' * (node.op_type == 'Scan')}a scan output changes shape at each "
                "iteration",
                "only a value that a Loop carries may change shape; "
                "collect the others in a sequence",
            )


def _stacked(node: Call, fact: Fact, trips: Dim, axis: int = 0) -> Fact:
    if not isinstance(fact, Tensor | Unknown):
        raise node.fault(
            "subgraph-signature",
            f"a scan output must be a tensor, not {describe(fact)}",
            "carry it instead",
        )
    if isinstance(fact, Unknown) or fact.shape is None:
        return complete(fact, Tensor())
    axis = node.axis(axis, fact.rank + 1)
    return fact.with_shape((*fact.shape[:axis], trips, *fact.shape[axis:]))


@op("Loop")
def loop(
    node: Call, limit: Tensor | None, condition: Tensor | None, *initial: Fact | None
) -> list[Fact]:
    if node.outputs < len(initial):
        raise node.fault(
            "subgraph-signature",
            f"the Loop carries {len(initial)} values, but has outputs for {node.outputs}",
            "give it one output per carried value, then one per scan output",
        )
    layout = (
        "it takes (iteration, condition, carried…) and gives (condition, carried…, scan outputs…)"
    )
    body = subgraphs.body_of(node, "body", 2 + len(initial), 1 + node.outputs, layout)
    node.single(limit, condition)
    most = limit.scalar if limit else None
    going = 1 if condition is None else condition.scalar
    carried = Carried(node, [fact or UNKNOWN for fact in initial], node.operands[2:])
    never = going == 0 or (most is not None and node.proves(at_least(0, most)))
    counter = node.data_size("it is the iteration number", high=None if most is None else most - 1)
    known = node.walk.knowledge
    inside = known if most is None or is_raw(most) else known.assume(at_least(most - 1, counter))

    def run(facts: Sequence[Fact], iteration: int | None) -> Pass:
        own = [
            _control(node, 0, "int64", counter if iteration is None else iteration),
            _control(node, 1, "bool", 1),
        ]
        return subgraphs.run(node, body, [*own, *facts], [None, None, *node.operands[2:]], inside)

    done = carried.settle(run, 1)
    again = done.facts[0]
    to_the_end = going == 1 and isinstance(again, Tensor) and again.scalar == 1
    if (
        to_the_end
        and isinstance(most, int)
        and done.progress.knowledge.simplify(counter) != counter
    ):
        # The body limits the iteration number, so the last iteration may be past that.
        subgraphs.add_failures(done, run(carried.facts, most - 1))
    (subgraphs.adopt_dead if never else subgraphs.adopt)(node, done)
    _check_condition(node, done)
    if never:
        trips: Dim = 0
    elif most is not None and to_the_end:
        trips = node.name_size(maximum(most, 0), limit)
    else:
        trips = node.data_size("it is the number of iterations", high=most)
    _check_steady(node, carried, done.facts[1 + len(initial) :], trips)
    finals = carried.after(trips)
    for index, fact in enumerate(finals):
        if isinstance(fact, Maybe) and not isinstance(done.facts[index + 1], Maybe):
            finals[index] = UNKNOWN if done.facts[index + 1] == UNKNOWN else fact.elem
    return [*finals, *(_stacked(node, fact, trips) for fact in done.facts[1 + len(initial) :])]


def _control(node: Call, index: int, dtype: str, element: Dim) -> Tensor:
    """The iteration number or the condition, which runtimes shape as the body declares it."""
    body = node.attributes["body"]
    return Tensor(dtype, (1,) * len(body.input[index].type.tensor_type.shape.dim), (element,))


def _check_condition(node: Call, done: Pass) -> None:
    again, value = done.facts[0], done.values[0]
    many = (
        isinstance(again, Tensor)
        and again.shape
        and isinstance(again.size, int)
        and again.size != 1
    )
    if value and (many or types_clash(again, Tensor("bool"))):
        fault = node.fault(
            "subgraph-signature",
            f"the body's first output must be one bool, not {describe(again)}",
            "it says whether to go on; the carried values come after it",
        )
        fault.rows = (row("condition", value, node.walk.knowledge, ()),)
        raise fault


@op("Scan")
def scan(node: Call, *inputs: Fact | None, num_scan_inputs: int) -> list[Fact]:
    batched = node.version < 9  # the first version has a length input, and a batch axis
    tensors = [fact if isinstance(fact, Tensor) else Tensor() for fact in inputs[batched:]]
    sources = node.operands[batched:]
    states = len(tensors) - num_scan_inputs
    if num_scan_inputs < 1 or not 0 <= states <= node.outputs:
        raise node.fault(
            "subgraph-signature",
            f"`num_scan_inputs` is {num_scan_inputs}, "
            f"with {len(tensors)} inputs and {node.outputs} outputs",
            "the states come first and the scanned inputs last; each state needs an output",
        )
    layout = "it takes (states…, one slice per scanned input…) and gives (states…, scan outputs…)"
    body = subgraphs.body_of(node, "body", len(tensors), node.outputs, layout)
    in_axes = _listed(node, "scan_input_axes", num_scan_inputs)
    out_axes = _listed(node, "scan_output_axes", node.outputs - states)
    _listed(node, "scan_input_directions", num_scan_inputs)
    _listed(node, "scan_output_directions", node.outputs - states)
    batch = next((t.shape[:1] for t in tensors if t.shape), (node.lost(),)) if batched else ()
    if batched:
        for tensor in (t for t in tensors if t.shape):
            node.expect(
                "scan-length", tensor, "one batch size throughout", *batch, *tensor.dims[1:]
            )
        tensors = [t.with_shape(t.shape[1:]) if t.shape else t for t in tensors]
    steps, slices = _slices(node, tensors[states:], in_axes)
    carried = Carried(node, tensors[:states], sources)
    done = carried.settle(lambda facts, _: subgraphs.run(node, body, [*facts, *slices], sources), 0)
    subgraphs.adopt(node, done)
    _check_steady(node, carried, done.facts, steps, least=1)
    scanned = zip(done.facts[states:], out_axes, strict=True)
    results = [
        *carried.after(steps),
        *(_stacked(node, fact, steps, axis) for fact, axis in scanned),
    ]
    return [
        r.with_shape(batch + r.shape) if isinstance(r, Tensor) and r.shape is not None else r
        for r in results
    ]


def _listed(node: Call, name: str, count: int) -> Sequence[int]:
    values: Sequence[int] = node.attributes.get(name) or (0,) * count
    node.length("attribute-value", f"`{name}`", len(values), count, "one per scanned value")
    if "directions" in name and not set(values) <= {0, 1}:
        raise node.fault(
            "attribute-value", f"`{name}` is {list(values)}", "use 0 for forward and 1 for reverse"
        )
    return values


def _slices(node: Call, tensors: Sequence[Tensor], axes: Sequence[int]) -> tuple[Dim, list[Tensor]]:
    """The number of steps, and one step's slice of each scanned input."""
    lengths, slices = [], []
    for tensor, axis in zip(tensors, axes, strict=True):
        if tensor.shape is None:
            slices.append(tensor)
            continue
        at = node.axis(axis, tensor.rank, tensor)
        lengths.append((tensor.shape[at], tensor, at))
        slices.append(tensor.with_shape(tensor.shape[:at] + tensor.shape[at + 1 :]))
    for length, tensor, at in lengths[1:]:
        steps, first, first_at = lengths[0]
        if node.same(steps, length) is None:
            raise node.fault(
                "scan-length",
                f"the scanned inputs have {show(steps)} and {show(length)} steps",
                "they are read in step, so their scan axes must have one size",
                (first, [first_at]),
                (tensor, [at]),
            )
    return lengths[0][0] if lengths else node.lost(), slices


@op("SequenceMap")
def sequence_map(node: Call, first: Seq, *others: Fact) -> list[Fact]:
    layout = "it takes one item or tensor per input, and gives one item per output"
    body = subgraphs.body_of(node, "body", 1 + len(others), node.outputs, layout)
    for other in others:
        comparable = isinstance(other, Seq) and ANY_SIZE not in (first.length, other.length)
        if comparable and isinstance(other, Seq) and node.same(first.length, other.length) is None:
            raise node.fault(
                "scan-length",
                f"the sequences have {show(first.length)} and {show(other.length)} items",
                "they are read in step, so they must have one length",
            )
    mark = node.walk.symbols.count
    items = [fact.elem if isinstance(fact, Seq) else fact for fact in (first, *others)]
    done = subgraphs.run(node, body, items, node.operands)
    (subgraphs.adopt_dead if first.length == 0 else subgraphs.adopt)(node, done)
    return [Seq(subgraphs.outlasting(bare(fact), mark), first.length) for fact in done.facts]
