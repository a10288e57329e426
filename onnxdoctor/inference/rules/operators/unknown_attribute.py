"""A node sets an attribute that its operator does not have.

It is misspelt, or belongs to another opset.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3] x) => (float[2,3] y) {
  y = Softmax <dim = 1> (x)
}
```

## How to mend it

Rename it or remove it. The help lists the operator's attributes.
"""

from onnxdoctor.core.rule import ERROR, Rule

UNKNOWN_ATTRIBUTE = Rule(__name__, ERROR, at_load=True)
