"""An attribute has a value that the operator does not allow.

It is outside its choices or its range, or it contradicts another attribute.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,1,2,2] x, float[4] scales) => (float[1,1,?,?] y) {
  y = Resize <mode = "bilinear"> (x, , scales)
}
```

## How to mend it

Use one of the values that the help lists. They are case-sensitive, and some changed between
opsets.
"""

from onnxdoctor.core.rule import ERROR, Rule

ATTRIBUTE_VALUE = Rule(__name__, ERROR, at_load=True)
