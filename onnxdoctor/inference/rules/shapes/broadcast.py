"""Two shapes do not broadcast.

Shapes line up from their last axes, and each pair of sizes must be equal or contain a 1. Some
operands, such as PRelu's slope, broadcast one way only: they may stretch, and the other operand
may not.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3] x, float[2] bias) => (float[2,3] y) {
  y = Add (x, bias)
}
```

## How to mend it

Add axes of size 1 with Unsqueeze so that the right axes meet; here `bias` should be [2, 1].
"""

from onnxdoctor.core.rule import ERROR, Rule

BROADCAST = Rule(__name__, ERROR)
