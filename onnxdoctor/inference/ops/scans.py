"""Scan and SequenceMap, which read their inputs in step."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import ANY_SIZE, Fact, Seq, Tensor, bare
from onnxdoctor.inference.ops import subgraphs
from onnxdoctor.inference.ops.carried import Carried, check_steady, stacked
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.control_flow.scan_length import SCAN_LENGTH
from onnxdoctor.inference.rules.control_flow.subgraph_signature import SUBGRAPH_SIGNATURE
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.symbolic import Dim


@op("Scan")
def scan(node: Call, *inputs: Fact | None, num_scan_inputs: int) -> list[Fact]:
    batched = node.version < 9  # the first version has a length input, and a batch axis
    tensors = [fact if isinstance(fact, Tensor) else Tensor() for fact in inputs[batched:]]
    sources = node.operands[batched:]
    states = len(tensors) - num_scan_inputs
    if num_scan_inputs < 1 or not 0 <= states <= node.outputs:
        raise node.fault(
            SUBGRAPH_SIGNATURE,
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
            node.expect(SCAN_LENGTH, tensor, "one batch size throughout", *batch, *tensor.dims[1:])
        tensors = [t.with_shape(t.shape[1:]) if t.shape else t for t in tensors]
    steps, slices = _slices(node, tensors[states:], in_axes)
    carried = Carried(node, tensors[:states], sources)
    done = carried.settle(lambda facts, _: subgraphs.run(node, body, [*facts, *slices], sources), 0)
    subgraphs.adopt(node, done)
    node.scope.trips[node.node] = steps
    check_steady(node, carried, done.facts, steps, least=1)
    scanned = zip(done.facts[states:], out_axes, strict=True)
    results = [*carried.after(steps), *(stacked(node, fact, steps, axis) for fact, axis in scanned)]
    return [
        r.with_shape(batch + r.shape) if isinstance(r, Tensor) and r.shape is not None else r
        for r in results
    ]


def _listed(node: Call, name: str, count: int) -> Sequence[int]:
    values: Sequence[int] = node.attributes.get(name) or (0,) * count
    node.length(ATTRIBUTE_VALUE, f"`{name}`", len(values), count, "one per scanned value")
    if "directions" in name and not set(values) <= {0, 1}:
        raise node.fault(
            ATTRIBUTE_VALUE, f"`{name}` is {list(values)}", "use 0 for forward and 1 for reverse"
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
                SCAN_LENGTH,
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
                SCAN_LENGTH,
                f"the sequences have {show(first.length)} and {show(other.length)} items",
                "they are read in step, so they must have one length",
            )
    mark = node.walk.symbols.count
    items = [fact.elem if isinstance(fact, Seq) else fact for fact in (first, *others)]
    done = subgraphs.run(node, body, items, node.operands)
    (subgraphs.adopt_dead if first.length == 0 else subgraphs.adopt)(node, done)
    node.scope.trips[node.node] = first.length
    return [Seq(subgraphs.outlasting(bare(fact), mark), first.length) for fact in done.facts]
