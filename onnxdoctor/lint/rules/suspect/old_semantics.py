"""At this old opset, an operator computes something else than its namesake in the source framework.

- Linear Resize and Upsample, before opset 11, map output pixel `i` to `i / scale`. PyTorch and
  TensorFlow 2 use the pixels' centres, so the result is shifted. TensorFlow 1 agrees with the old
  way, so models from its converters are left alone.
- Softmax, LogSoftmax and Hardmax, before opset 13, work over `axis` and all later axes together.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 10]>
g (float[1,1,2,2] x) => (float[1,1,4,4] y) <float[4] scales = {1, 1, 2, 2}> {
  y = Resize <mode = "linear"> (x, scales)
}
```

## How to mend it

Export at opset 13 or later. Converting the model keeps the old behaviour. `repair` tries the newer
meanings, if `--expect` or `--reference` can tell which is right.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.inference.describe import show_all
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding, as_one


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    if model.opsets.get("", 13) >= 13:
        return
    is_from_tensorflow = model.proto.producer_name.startswith(("tf2onnx", "keras2onnx"))
    shifted, flattened = {}, {}
    for visit in subject.analysis.visits():
        node, opset = visit.node, visit.node.graph.opsets.get("", 13)
        if node.domain or not node.inputs:
            continue
        if node.op_type in ("Resize", "Upsample") and opset < 11 and not is_from_tensorflow:
            if node.setting("mode") in ("linear", "bilinear"):
                message = (
                    f"linear {node.op_type} at opset {opset} samples from the corner, not from "
                    "the pixels' centres as PyTorch does"
                )
                shifted[node] = Finding(OLD_SEMANTICS, message, "export at opset 11 or later", node)
        elif node.op_type in ("Softmax", "LogSoftmax", "Hardmax"):
            axis, shape = node.setting("axis", 1), shape_in(visit.operands[0])
            if isinstance(axis, int) and sum(size != 1 for size in shape[axis:]) > 1:
                message = (
                    f"{node.op_type} at opset {opset} works over axis {axis} and all later ones "
                    f"together, {show_all(shape[axis:])}"
                )
                flattened[node] = Finding(
                    OLD_SEMANTICS,
                    message,
                    "if one axis is meant, export at opset 13 or later",
                    node,
                )
    yield from as_one([*shifted.values()])
    yield from as_one([*flattened.values()])


OLD_SEMANTICS = Rule(__name__, WARNING, check=check, cure=cure_in("semantics"))
