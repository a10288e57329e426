"""Tells the search for inputs which nodes were edited, so that it can try to reach them."""

from onnxdoctor.comparison.coverage.edits import Edited
from onnxdoctor.comparison.policy import FLOAT32
from onnxdoctor.diff.pairing import reads_alike
from onnxdoctor.diff.results import Change, Level
from onnxdoctor.diff.running.checkpoints import Edits
from onnxdoctor.diff.static import StaticDiff
from onnxdoctor.diff.weights import MAX_SPELLED
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Node
from onnxdoctor.model.schemas import ML


def edited_in(found: StaticDiff) -> Edited:
    changes = [c for c in found.changes if c.level in (Level.STRUCTURE, Level.WEIGHTS)]
    if not changes:
        return Edited()
    alignment, edits = found.alignment, Edits(found.weights)
    theirs = [op for flow in alignment.flows(1) for op in flow.ops if edits.is_changed(op)]
    ours = [op for flow in alignment.flows(0) for op in flow.ops if op.partner is None]
    ours += (op.partner for op in theirs if op.partner)
    for a, b in alignment.pairs:  # find outputs that return another value or constant
        if a.node is None and a.operands[0] and b.operands[0]:
            makers = a.operands[0].op, b.operands[0].op
            if not (reads_alike(a, b) and (not makers[0].weight or makers in found.weights.equal)):
                for side, end, maker in zip((ours, theirs), (a, b), makers, strict=True):
                    side += [maker] if maker.node else end.flow.ops
    nodes: list[frozenset[Node]] = [
        frozenset(op.node for op in ops if op.node) for ops in (ours, theirs)
    ]
    places = (at for change in changes if change.drift for at in change.drift.position)
    lone = _only_changed_data(changes[0], found, nodes[0]) if len(changes) == 1 else None
    return Edited((nodes[0], nodes[1]), tuple(dict.fromkeys(places)), lone)


def _only_changed_data(change: Change, found: StaticDiff, nodes: frozenset[Node]) -> str | None:
    """Names the weight or `ai.onnx.ml` node, if the only change is to the numbers that it holds.

    Such a change must show in the outputs once the inputs reach it. A small integer tensor does not
    count: it may be a shape or an axis, which can be written in several equivalent ways.
    """
    if change.a is None or change.b is None:
        return None
    if change.drift is None:
        is_table = len(nodes) == 1 and next(iter(nodes)).domain == ML and not change.nodes
        return change.a.trail[-1] if is_table else None
    pairs = (pair for pair in found.weights.pairs if pair not in found.weights.equal)
    weight = next(pairs)[0].weight
    is_data = weight and (weight.dtype in dtypes.FLOATS or weight.size > MAX_SPELLED)
    return f"`{change.a.value}`" if is_data and change.drift.largest > FLOAT32.floor else None
