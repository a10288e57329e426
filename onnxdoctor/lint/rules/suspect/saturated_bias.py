"""A quantised bias sits at the limit of int32, so it has lost its value.

A bias takes the scale of the input times that of its channel's weights. Where those weights are
next to 0, the scale is so small that the bias does not fit, and it is clipped. A long bias is read
only with `--weights`.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] x) => (float[2] y) <int32[2] levels = {564, 2147483647}, float[2] s = {1e-4, 1e-13}> {
  bias = DequantizeLinear <axis = 0> (levels, s)
  y = Add (x, bias)
}
```

## How to mend it

Raise the scale of that channel's weights, or leave the bias in float.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import dtype_in, elements_in
from onnxdoctor.inference.quantised import SATURATED_BIAS_CURE, is_saturated
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants
from onnxdoctor.model.findings import Finding

_BIASES = {"DequantizeLinear": 0, "QLinearConv": 8, "QGemm": 6}  # the operand


def check(subject: Subject) -> Iterator[Finding]:
    for visit in subject.analysis.visits(*_BIASES):
        node = visit.node
        for value in visit.operands[_BIASES[node.op_type] :][:1]:
            if value is None or dtype_in(value) != "int32" or value.from_data:
                continue
            levels, tensor = elements_in(value), constants.named(node.graph, value.name)
            if not levels and tensor and subject.settings.weights:
                from onnxdoctor.model.statistics import of_weight  # it needs numpy

                found = of_weight(tensor, subject.model)
                levels = found.least, found.greatest
            if any(is_saturated(level) for level in levels if isinstance(level, int | float)):
                message = f"the bias `{value.name}` is clipped at the limit of int32"
                yield Finding(SATURATED_BIAS, message, SATURATED_BIAS_CURE, node, value.name)


SATURATED_BIAS = Rule(
    __name__, WARNING, check=check, cure="the bias is lost; --reference gives the float model's"
)
