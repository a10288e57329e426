"""A count that depends on the data goes to a node that works only for some counts.

How many scores pass a threshold, or how many boxes survive, can be anything, and is often 0 or 1. A
traced example had enough for a constant `k`, or for a Squeeze or a Reshape to do the right thing.
Counts that come from integers, such as the places of a token, are taken to be under control.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[200] scores) => (float[?] best, int64[?] which) <float floor = {0.3}, int64[1] k = {10}> {
  confident = Greater (scores, floor)
  kept = Compress (scores, confident)
  best, which = TopK (kept, k)
}
```

## How to mend it

Clamp `k` with Min to the count, name the axes of a Squeeze, and guard the rest with an If.
`repair` does the first two.
"""

from collections.abc import Iterator
from itertools import chain, islice

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import dtype_in, elements_in, names_in, plain_symbol, shape_in
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.symbolic import Expr, Knowledge, SizeKind, Symbol
from onnxdoctor.symbolic.conditions import NEVER
from onnxdoctor.symbolic.text import render_condition

_CURES = {
    "TopK": "clamp `k` with Min to the count, read from the shape",
    "Squeeze": "give Squeeze the axes that are always 1",
    "Reshape": "give the target's sizes as numbers, but for one -1 in the place of the count",
}


def check(subject: Subject) -> Iterator[Finding]:
    if not any(traits_of(node).filters for node in subject.model.operators):
        return
    analysis, done = subject.analysis.proven, set[Node]()
    for node, count, trouble in chain(_needing(analysis), _reshaping(analysis)):
        counter = getattr(analysis.origin(count), "at", None)
        if (
            isinstance(counter, Node)
            and counter not in done
            and _is_thresholded(analysis.visit(counter))
        ):
            done.add(counter)
            note = Related(
                f"the count comes from {counter.label}, and depends on the data", counter.location()
            )
            cure = _CURES.get(node.op_type, "guard it with an If on the count")
            yield Finding(
                FRAGILE_COUNT, f"this {node.op_type} {trouble}", cure, node, notes=(note,)
            )


def _needing(analysis: Analysis) -> Iterator[tuple[Node, Symbol, str]]:
    for condition, node in analysis.every_need:
        counts = [size for size in condition.symbols if size.kind is SizeKind.DATA]
        if len(counts) == 1 and not counts[0].is_element:
            few = [
                n for n in (0, 1, 2) if condition.map(Knowledge({counts[0]: n}).simplify) == NEVER
            ]
            if few:
                needed = render_condition(condition).replace(counts[0].name, "count")
                amount = "nothing" if few == [0] else "too little" if 0 in few else "more"
                yield node, counts[0], f"fails when {amount} is found: it needs {needed}"


def _reshaping(analysis: Analysis) -> Iterator[tuple[Node, Symbol, str]]:
    for visit in analysis.visits("Squeeze", "Reshape"):
        node = visit.node
        if not node.inputs or node.graph.owner:
            continue
        data, second = [*visit.operands, None][:2]
        elements = elements_in(second)
        for count in (
            s for s in map(plain_symbol, shape_in(data)) if s and s.kind is SizeKind.DATA
        ):
            if node.op_type == "Squeeze" and second is None and not node.attributes:
                yield node, count, "drops the axis of the count too, when exactly one is found"
            elif -1 in elements and count.name in names_in(
                e for e in elements if isinstance(e, Expr)
            ):
                yield node, count, "cannot work out its -1 when nothing is found"


def _is_thresholded(counter: Visit) -> bool:
    """Whether it counts floats that pass a test."""
    if not traits_of(counter.node).filters:
        return False
    waiting = [value for value in counter.operands[-1:] if value]
    for value in islice(waiting, 32):
        if value.from_data and dtype_in(value) in dtypes.FLOATS:
            return True
        if isinstance(value.maker, Node) and (
            (traits := traits_of(value.maker)).elementwise or traits.moves
        ):
            waiting += filter(None, value.sources)
    return counter.node.op_type == "NonMaxSuppression"


FRAGILE_COUNT = Rule(__name__, WARNING, check=check, cure=cure_in("counts"))
