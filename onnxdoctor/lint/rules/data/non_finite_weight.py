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

from onnxdoctor.diagnostics import Related
from onnxdoctor.lint.rule import WARNING, Rule, Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.wording import plural, series

_TAKE_LIMITS = {
    "Clip",
    "Equal",
    "Greater",
    "GreaterOrEqual",
    "Less",
    "LessOrEqual",
    "Max",
    "Min",
    "Pad",
    "Where",
}
_FILL = {"Where", "Pad", "ConstantOfShape", "Expand"}
_SCALE = {"Mul", "MatMul", "Gemm", "Conv", "ConvTranspose", "Div"}


def check(subject: Subject) -> Iterator[Finding]:
    if not subject.settings.weights:
        return
    from onnxdoctor.model.arrays import census  # it needs numpy

    for stored in subject.tensors:
        found = census(stored.proto, subject.model)
        if found is None or not (found.nans or found.positive or found.negative):
            continue
        readers = [
            node
            for graph in stored.graph.walk()
            for node in graph.nodes
            if stored.name in node.inputs
        ]
        uses = {node.op_type for node in readers}
        if found.nans:
            meant = found.total == 1 and bool(uses) and uses <= _FILL
        else:
            is_mask = found.total == 1 or (not found.positive and found.least >= found.greatest)
            meant = (is_mask and not uses & _SCALE) or (bool(uses) and uses <= _TAKE_LIMITS)
            meant = meant or (not found.positive and _feeds_softmax(readers))
        if not meant:
            kinds = ((found.nans, "NaN"), (found.positive, "+inf"), (found.negative, "-inf"))
            counts = series(f"{count:,} {name}" for count, name in kinds if count)
            yield Finding(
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
    results = {name for node in readers if node.op_type == "Add" for name in node.outputs}
    after = [
        node
        for graph in {r.graph for r in readers}
        for node in graph.nodes
        if results & set(node.inputs)
    ]
    return bool(after) and all(node.op_type in ("Softmax", "LogSoftmax") for node in after)


RULE = Rule(WARNING, check=check)
