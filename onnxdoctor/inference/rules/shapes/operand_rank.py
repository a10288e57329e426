"""An input has a rank that the operator does not take.

Many operators fix a rank: Gemm takes matrices, a 2-D Conv takes [batch, channels, height, width],
and a shape is a vector.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3,4] x, float[4,5] w) => (float[?,5] y) {
  y = Gemm (x, w)
}
```

## How to mend it

Squeeze, Unsqueeze or Reshape the input first. A missing batch axis is the usual cause.
"""

from onnxdoctor.core.rule import ERROR, Rule

OPERAND_RANK = Rule(__name__, ERROR)
