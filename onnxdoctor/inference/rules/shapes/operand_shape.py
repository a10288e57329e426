"""An input has a shape that the operator does not take.

The specification ties the shapes of an operator's inputs to one another or to fixed sizes. The
message gives the shape that is needed.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,10,5] boxes, float[1,2,10] scores) => (int64[?,3] kept) {
  kept = NonMaxSuppression (boxes, scores)
}
```

## How to mend it

Bring the marked input into that shape.
"""

from onnxdoctor.core.rule import ERROR, Rule

OPERAND_SHAPE = Rule(__name__, ERROR)
