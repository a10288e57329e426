"""A constant overflows or vanishes in float16.

float16 ends at 65504, and anything below about 3e-8 becomes 0. An epsilon of 1e-12 then guards
nothing, and a mask of -1e9 becomes -inf, which gives NaN when multiplied by 0. Examined are the
constants that a Cast takes to float16, large ones only with `--weights`, and the epsilon of a
normalisation that computes in float16.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float16[3] x) => (float16[3] y) <float eps = {1e-12}> {
  half = Cast <to = 10> (eps)
  y = Add (x, half)
}
```

## How to mend it

Clamp the constant to float16's range, or keep that part of the model in float32.
"""

from collections.abc import Iterator, Sequence
from math import isfinite

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb

OVERFLOWS_FROM = 65520.0
VANISHES_UP_TO = 2.0**-25
MAX_EPSILON = 4  # elements; in a longer tensor, a tiny weight is only a tiny weight


def check(subject: Subject) -> Iterator[Finding]:
    norms = {n.op_type for n in subject.model.operators if n.op_type.endswith("Normalization")}
    for node in subject.model.nodes:
        if node.op_type in norms:
            yield from _of_epsilon(node)
        elif node.op_type in ("Cast", "CastLike") and not node.domain:
            yield from _of_cast(subject, node)


def _of_epsilon(node: Node) -> Iterator[Finding]:
    stash = node.attribute("stash_type")
    epsilon = node.attribute("epsilon") if stash and stash.i == pb.TensorProto.FLOAT16 else None
    if epsilon and 0 < epsilon.f <= VANISHES_UP_TO:
        message = (
            f"`epsilon` is {epsilon.f:g}, which becomes 0 in the float16 that `stash_type` asks for"
        )
        cure = "use 6e-8 or more, or leave `stash_type` at float32"
        yield Finding(FLOAT16_RANGE, message, cure, node)


def _of_cast(subject: Subject, node: Node) -> Iterator[Finding]:
    if not (node.inputs and node.outputs):
        return
    source = subject.analysis.value(node.graph, node.inputs[0])
    result = subject.analysis.value(node.graph, node.outputs[0])
    if dtype_in(result) != "float16" or not (source and isinstance(source.fact, Tensor)):
        return
    elements = source.fact.elements or source.fact.span or _extremes(subject, node)
    numbers = [e for e in elements if isinstance(e, int | float) and isfinite(e)]
    huge = [n for n in numbers if abs(n) >= OVERFLOWS_FROM]
    tiny = [n for n in numbers if 0 < abs(n) <= VANISHES_UP_TO]
    if huge or (tiny and source.fact.elements and len(elements) <= MAX_EPSILON):
        becomes, cure = ("infinite", "clamp it to 65504") if huge else ("0", "use 6e-8 or more")
        yield Finding(
            FLOAT16_RANGE,
            f"`{source.name}` holds {(huge or tiny)[0]:g}, which becomes {becomes} in float16",
            f"{cure}, or keep this part in float32",
            node,
            source.name,
        )


def _extremes(subject: Subject, cast: Node) -> Sequence[float | None]:
    tensor = constants.named(cast.graph, cast.inputs[0]) if subject.settings.weights else None
    if tensor is None:
        return ()
    from onnxdoctor.model.statistics import of_weight  # it needs numpy

    found = of_weight(tensor, subject.model)
    return (found.least, found.greatest)


FLOAT16_RANGE = Rule(__name__, WARNING, check=check)
