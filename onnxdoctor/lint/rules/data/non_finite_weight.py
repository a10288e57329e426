"""A weight holds NaN or Inf. Checked only with `--weights`.

It comes from training that diverged or from a conversion to float16, and spreads to the outputs.
Weights are streamed, so memory stays bounded. Infinities that are plainly meant pass: a mask of
-inf with one other value, a lone infinite constant, and the limits of Clip, Min, Max, Where, Pad
and comparisons.

## Example

```onnx --weights
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) <float[3] w = {0.5, nan, 2}> {
  y = Mul (x, w)
}
```

## How to mend it

Export from a sound checkpoint. For an overflow, keep that weight in float32.
"""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import plural, series


def check(subject: Subject) -> Iterator[Finding]:
    from onnxdoctor.model.statistics import of_weight  # it needs numpy

    for stored in subject.tensors:
        found = of_weight(stored.proto, subject.model)
        if not (found.nans or found.infs):
            continue
        readers = [node for node, _ in stored.graph.readers.get(stored.name, ())]
        uses = [traits_of(node) for node in readers]
        if found.nans:
            meant = found.total == 1 and bool(uses) and all(use.fills for use in uses)
        else:
            is_mask = found.total == 1 or (not found.positive and found.least == found.greatest)
            meant = is_mask and not any(use.multiplies for use in uses)
            meant = meant or (bool(uses) and all(use.compares for use in uses))
            meant = meant or (not found.positive and _feeds_softmax(readers))
        if not meant:
            kinds = ((found.nans, "NaN"), (found.positive, "+inf"), (found.negative, "-inf"))
            counts = series(f"{count:,} {name}" for count, name in kinds if count)
            yield Finding(
                NON_FINITE_WEIGHT,
                f"{stored.label} has {counts} among its {plural(found.total, 'element')}",
                "export from a sound checkpoint; if it overflowed, keep it in float32",
                stored.holder,
                stored.name or None,
                tuple(
                    Related(f"it is read by {node.label}", node.location()) for node in readers[:1]
                ),
            )


def _feeds_softmax(readers: list[Node]) -> bool:
    """A bias with -inf in it, added just before a softmax, is a mask."""
    sums = (add for add in readers if add.op_type == "Add" and add.outputs)
    after = [node for add in sums for node, _ in add.graph.readers.get(add.outputs[0], ())]
    return bool(after) and all(node.op_type in ("Softmax", "LogSoftmax") for node in after)


NON_FINITE_WEIGHT = Rule(__name__, WARNING, check=check, needs="weights")
