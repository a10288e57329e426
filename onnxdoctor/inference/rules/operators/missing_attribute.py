"""A node lacks an attribute that has no default.

In a function, a linked attribute is missing if the call does not set it and the function has no
default.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] a, float[2] b) => (float[4] y) {
  y = Concat (a, b)
}
```

## How to mend it

Set the attribute.
"""

from onnxdoctor.core.rule import ERROR, Rule

MISSING_ATTRIBUTE = Rule(__name__, ERROR, at_load=True)
