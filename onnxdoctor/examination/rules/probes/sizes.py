"""An axis is declared dynamic, but at some size of it the model fails, or loses an axis.

The model is run with small sizes and with larger ones, within the limits that `infer` knows. An
axis that has no name promises little, so of those only the batch is varied. An index past the end
of a stored table is a limit of the model, and no fault.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,4,1] x) => (float[batch,4] y) {
  y = Squeeze (x)
}
```

## How to mend it

Export with the size read from a tensor's shape, and give a Squeeze its axes. If only some sizes are
meant, pin one with `--dim`.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from onnxdoctor.comparison.coverage.variations import other_size
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.examination.probes.context import (
    Feeds,
    NotApplicableError,
    ProbeContext,
    RunFailedError,
)
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.blame import holder_before
from onnxdoctor.lint.cures import Cures, cure_in
from onnxdoctor.lint.rules.suspect.baked_in_size import BAKED_IN_SIZE
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.wording import series


def probe(context: ProbeContext) -> Finding | str:
    roles = context.roles
    free = {axis.symbol.name for axis in roles.axes if axis.is_named} | roles.promised_batch
    if not free:
        raise NotApplicableError("no axis is declared dynamic by name")
    usual = context.usual
    if known := context.at_suspicion(
        SIZES, "inference shows that a size declared dynamic is a number", {}, BAKED_IN_SIZE
    ):
        return known
    seen = {name: {usual.sizes.values[name]} for name in usual.sizes.values if name in free}
    for is_large in (False, True):
        wanted = {name: other_size(usual, name, is_large=is_large) for name in seen}
        inputs = context.inputs(*(([name], size) for name, size in wanted.items()))
        try:
            results = context.run(inputs.values)
        except RunFailedError as error:
            if error.failure.ending is not Ending.FAILED:
                raise
            if finding := _failure(context, wanted, inputs, error):
                return finding
        else:
            if finding := _lost_axis(context, inputs, results):
                return finding
            for name, sizes in seen.items():
                sizes.add(inputs.sizes.values[name])
    ranges = (f"{name} {min(s)} to {max(s)}" for name, s in seen.items() if len(s) > 1)
    if not (tried := series(ranges, limit=3)):
        raise NotApplicableError("the model's needs leave no other size")
    return f"it runs with {tried}"


def _lost_axis(context: ProbeContext, inputs: Inputs, results: Feeds) -> Finding | None:
    """A Squeeze that names no axis also takes a batch of 1."""
    main = context.subject.model.main
    for name, value in results.items():
        if getattr(value, "ndim", 0) >= getattr(context.results[name], "ndim", 0):
            continue
        for node in main.in_order(main.upstream(main.makers([name]))):
            if node.op_type == "Squeeze" and not any(node.inputs[1:]) and not node.attributes:
                sizes = names_in(shape_in(context.subject.analysis.visit(node).operands[0]))
                if any(inputs.sizes.values.get(size) == 1 for size in sizes):
                    message = f"with {inputs.against(context.usual)}, `{name}` loses an axis"
                    cure = "give Squeeze the axes that are always 1"
                    return Finding(SIZES, message, cure, node, detail=inputs.values)
    return None


def _failure(
    context: ProbeContext, wanted: Mapping[str, int], inputs: Inputs, error: RunFailedError
) -> Finding | None:
    for name, size in islice(wanted.items(), 8):  # the one size that is to blame, if it is one
        tied = [
            other
            for other, like in wanted.items()
            if like == size
            and context.usual.sizes.values[other] == context.usual.sizes.values[name]
        ]
        single = context.inputs((tied, size))
        if failure := context.runner.run(single.values).failure:
            inputs, error = single, RunFailedError(failure, single.values)
            break
    found = context.at_failure(SIZES, f"it fails with {inputs.against(context.usual)}", error)
    node, analysis = found.at, context.subject.analysis
    if not isinstance(node, Node):
        return found
    visit = analysis.visit(node)
    if node.op_type.startswith("Gather") and not any(v and v.from_data for v in visit.operands[:1]):
        return None
    changed = [
        n for n, size in inputs.sizes.values.items() if size != context.usual.sizes.values[n]
    ]
    holder = next(filter(None, (holder_before(v, changed) for v in visit.operands if v)), None)
    if holder is None:
        return found
    note = Related(
        f"the number is in {holder.what}; the node that fails is {node.label}", node.location()
    )
    cure = "export with the size read from a tensor's shape"
    return (
        None
        if holder.is_table
        else replace(found, at=holder.node, notes=(note,), operands=(), help=cure)
    )


def cure(subject: Subject, finding: Finding) -> Cures:
    is_squeeze = isinstance(finding.at, Node) and finding.at.op_type == "Squeeze"
    return cure_in("counts" if is_squeeze else "sizes")(subject, finding)


SIZES = Rule(__name__, WARNING, probe=probe, cure=cure, order=-1)
