"""An input changes no output.

Each input is changed in turn. Where nothing changes, the difference is followed to the node at
which it vanishes. A threshold, a Relu or a branch may hide it for some inputs only, so that is no
finding: a product with a constant 0, or no path at all, is.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (float[4] x, float[4] style) => (float[4] y) <float strength = {0}> {
  scaled = Mul (style, strength)
  y = Add (x, scaled)
}
```

## How to mend it

Export with an example in which the input matters. If it never does, remove it.
"""

from __future__ import annotations

from itertools import islice

import numpy as np

from onnxdoctor.comparison.judge import are_equal
from onnxdoctor.comparison.locate.lockstep import in_step
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.examination.probes.context import (
    Feeds,
    NotApplicableError,
    ProbeContext,
    RunFailedError,
)
from onnxdoctor.examination.probes.slicing import unlike
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.dataflow import Influence, merged
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import is_float
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.stepping.stepper import StepError
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.wording import plural

MAX_INPUTS = 32


def probe(context: ProbeContext) -> Finding | str:
    base = context.usual
    outputs = [name for name in context.results if name not in context.random]
    if not outputs:
        raise NotApplicableError("the outputs are random")
    results = context.results if base is context.first else context.run(base.values)
    other, felt = unlike(base, context.inputs(seed=1)), []
    for name in islice(context.roles.inputs, MAX_INPUTS):
        changed = _changed(context, name, other[name])
        if changed is None:
            continue
        feeds = base.values | {name: changed}
        outcome = context.runner.run(feeds)
        if outcome.failure and outcome.failure.ending is not Ending.FAILED:
            raise RunFailedError(outcome.failure, feeds)
        if outcome.failure or not all(are_equal(results[n], outcome.values[n]) for n in outputs):
            felt.append(name)
        elif finding := _without_effect(context, name, feeds):
            return finding
    if not felt:
        raise NotApplicableError("no input could be changed in a way that must show")
    return f"{len(felt)} of {plural(len(context.roles.inputs), 'input')} seen to change an output"


def _changed(context: ProbeContext, name: str, drawn: Value) -> Value | None:
    value = context.usual.values[name]
    if not are_equal(value, drawn):
        return drawn
    if not isinstance(value, np.ndarray) or value.size < 2 or value.shape[-1] < 2:
        return None
    if name == context.roles.positions:  # not a shift, which rotary embeddings would not feel
        return np.ascontiguousarray(value[..., ::-1])
    if name not in context.roles.masks:
        return None
    half = value.copy()
    half[..., value.shape[-1] // 2 :] = context.roles.kinds[name].hides
    return half


def _without_effect(context: ProbeContext, name: str, feeds: Feeds) -> Finding | None:
    subject, message = context.subject, f"the input `{name}` changes no output"
    main, cure = subject.model.main, "export with an example in which it matters, or remove it"
    reaching = merged(subject.influences.values())
    if Influence(name, True) not in reaching:
        is_for_its_shape = Influence(name, False) in reaching and name not in context.roles.masks
        return (
            None if is_for_its_shape else Finding(EFFECT, message, cure, main, name, detail=feeds)
        )
    if any(
        Influence(name, True) in subject.influences[n]
        for n in context.results
        if n in context.random
    ):
        return None
    if all(map(_is_all_nan, context.results.values())):  # that would hide any change
        return None
    ends = _vanishing(context, name, feeds)
    if not ends or not all(_erases(subject.analysis.visit(node)) for node in ends):
        return None
    note = Related(f"the difference vanishes in this {ends[-1].op_type}")
    return Finding(EFFECT, message, cure, ends[-1], name, (note,), detail=feeds)


def _is_all_nan(value: Value) -> bool:
    return isinstance(value, np.ndarray) and is_float(value) and bool(np.isnan(value).all())


def _vanishing(context: ProbeContext, name: str, feeds: Feeds) -> list[Node]:
    """The nodes that read a changed value, and give the same results."""
    changed, ends = {name}, []
    try:
        for node, results in in_step(context.runner, context.usual.values, feeds):
            if not changed.isdisjoint(node.reads) and not traits_of(node).reads_shape_only:
                new = {output for output, values in results.items() if not are_equal(*values)}
                changed |= new
                ends += [] if new else [node]
    except StepError:
        return []
    return ends


def _erases(visit: Visit) -> bool:
    """Whether it would lose the difference whatever the inputs are."""
    traits, operands = traits_of(visit.node), [value for value in visit.operands if value]
    if visit.node.op_type == "Where":
        return not operands[0].from_data
    if visit.node.op_type == "Sub":
        return len(set(operands)) == 1
    is_real = all(dtype_in(value) in dtypes.FLOATS for value in operands)
    return traits.multiplies and is_real and sum(value.from_data for value in operands) == 1


EFFECT = Rule(
    __name__, WARNING, probe=probe, cure="the trace lost what the source does with this input"
)
