"""A row's result depends on the other rows of its batch.

One row is run between two neighbours, between two others, and alone. It applies where an axis is
named as a batch, or is the batch of a Conv or a recurrent layer. Outputs that pair the rows, such
as a matrix of similarities, and those that have no batch axis, are left out.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,4] x) => (float[batch,4] y) {
  y = Softmax <axis = 0> (x)
}
```

## How to mend it

Look at the node for an axis of 0, a size from the example, or a layer that expects time first. If
the axis is no batch, say so with `roles.batch` in the configuration. `repair` cures a
Reshape that has the example's batch.
"""

from dataclasses import replace

import numpy as np

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.examination.probes.context import Feeds, NotApplicableError, ProbeContext
from onnxdoctor.examination.probes.invariants import Invariant, along
from onnxdoctor.examination.probes.slicing import Track, spliced, take, unlike
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.dataflow import downstream
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.rules.suspect.baked_in_size import BAKED_IN_SIZE
from onnxdoctor.lint.rules.suspect.training_mode import TRAINING_MODE
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.inputs.contents import Content
from onnxdoctor.support.wording import quoted

ROW = slice(1, 2)  # of three


def probe(context: ProbeContext) -> Finding | str:
    batch = context.roles.batch
    if not batch:
        raise NotApplicableError("no batch axis is dynamic")
    outputs, changes = context.steady(), (context.no_past, (batch, 3))
    base = context.inputs(*changes)
    track = Track(context, batch, base)
    if track.length != 3 or any(
        track.axes(n, v) is None for n, v in base.values.items() if isinstance(v, np.ndarray)
    ):
        raise NotApplicableError("the inputs cannot be split into three rows")
    paired = downstream(context.subject.analysis, lambda visit: _pairs_rows(visit, batch))
    outputs = [name for name in outputs if name not in paired]
    results = context.run(base.values)
    others = spliced(
        track, _neighbours(context, base, context.inputs(*changes, seed=1)), base.values, ROW
    )
    others = {n: others[n] if track.axes(n, v) else v for n, v in base.values.items()}
    alone: Feeds = {
        n: take(v, axes, ROW) if (axes := track.axes(n, v)) else v for n, v in base.values.items()
    }
    for feeds, row, how in ((others, ROW, "with other neighbours"), (alone, slice(0, 1), "alone")):
        invariant = Invariant(context, base.values, feeds, along(track, ROW, row, once=True))
        for breach in invariant.breaches(outputs, (results, context.run(feeds))):
            if not context.roles.promised_batch:
                raise NotApplicableError(
                    "its rows interact, and nothing says that "
                    f"{quoted(sorted(batch)[:1])} is a batch"
                )
            message = f"a row gives another result {how}: {breach}"
            cure = "keep the rows apart here: look at the axis, and for a size from the example"
            known = context.at_suspicion(ROWS, message, base.values, TRAINING_MODE, BAKED_IN_SIZE)
            return known or replace(
                invariant.finding(ROWS, message, cure, breach.output, batch), detail=base.values
            )
    return "a row gives the same alone, and with any neighbours"


def _neighbours(context: ProbeContext, base: Inputs, drawn: Inputs) -> Feeds:
    """Larger, so that a maximum over the batch shows, and padded, so that a shared mask does."""
    feeds = unlike(base, drawn)
    for name, value in feeds.items():
        if not isinstance(value, np.ndarray):
            continue
        if drawn.contents[name] is Content.FLOATS:
            feeds[name] = np.asarray(value * 2).astype(value.dtype)
        elif name in context.roles.masks and value.all() and value.shape[-1] > 2:
            feeds[name] = padded = value.copy()
            padded[..., -1] = 0
    return feeds


def _pairs_rows(visit: Visit, batch: frozenset[str]) -> bool:
    """Every row against every other, on purpose: a slip has operands of two ranks."""
    if sum(bool(names_in([dim]) & batch) for dim in shape_in(next(iter(visit.results), None))) < 2:
        return False
    return (
        not traits_of(visit.node).elementwise
        or len({len(shape_in(v)) for v in visit.operands if v and names_in(shape_in(v)) & batch})
        == 1
    )


ROWS = Rule(__name__, ERROR, probe=probe, cure=cure_in("sizes"))
