"""An attribute has no name or no type, is set twice, or holds another type than it says.

A reference such as `@alpha` is malformed too outside a function.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3] x) => (float[2,3] y) {
  y = Softmax <axis = 0, axis = 1> (x)
}
```

## How to mend it

Build attributes with `onnx.helper.make_attribute`, and remove the old one when you change one.
"""

from onnxdoctor.core.rule import ERROR, Rule

MALFORMED_ATTRIBUTE = Rule(__name__, ERROR, at_load=True)
