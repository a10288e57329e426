"""Tensors that are joined differ in rank, or on an axis other than the joined one.

Concat and ConcatFromSequence never broadcast.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3] a, float[2,4] b) => (float[4,?] y) {
  y = Concat <axis = 0> (a, b)
}
```

## How to mend it

Join along the axis that differs, or Pad, Slice or Expand an operand first.
"""

from onnxdoctor.core.rule import ERROR, Rule

CONCAT = Rule(__name__, ERROR)
