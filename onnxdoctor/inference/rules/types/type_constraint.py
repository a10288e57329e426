"""An input or output has a type that the operator does not allow.

ONNX never converts by itself: the inputs of Add have one type, and indices are integers. What is
allowed depends on the opset.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x, int64[3] n) => (float[3] y) {
  y = Mul (x, n)
}
```

## How to mend it

Insert a Cast, or correct the type of the constant. The help says if a later opset allows the
type.
"""

from onnxdoctor.core.rule import ERROR, Rule

TYPE_CONSTRAINT = Rule(__name__, ERROR, at_load=True)
