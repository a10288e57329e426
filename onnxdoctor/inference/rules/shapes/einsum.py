"""An Einsum equation is malformed, or does not fit its operands.

There is one term per input and one label per axis. Axes with one label have one size, and each
output label comes from an input.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3] a, float[4,5] b) => (float[2,5] y) {
  y = Einsum <equation = "ij,jk->ik"> (a, b)
}
```

## How to mend it

Correct the equation, or the operand whose size is marked.
"""

from onnxdoctor.core.rule import ERROR, Rule

EINSUM = Rule(__name__, ERROR)
