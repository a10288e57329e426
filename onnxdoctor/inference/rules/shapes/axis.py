"""An axis is out of range, is listed twice, or cannot be used.

For rank r, an axis is from -r to r - 1. Squeeze removes only axes of size 1.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3] x) => (float[2,3] y) {
  y = Softmax <axis = 2> (x)
}
```

## How to mend it

Use an axis that the operand has. Count from the end if the rank may change.
"""

from onnxdoctor.core.rule import ERROR, Rule

AXIS = Rule(__name__, ERROR)
