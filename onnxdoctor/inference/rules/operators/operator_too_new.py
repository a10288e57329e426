"""An operator is newer than the opset that the model imports.

This happens when the opset number is lowered by hand, or when nodes are copied from a newer
model.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 17]>
g (float[3] x) => (float[3] y) {
  y = Gelu (x)
}
```

## How to mend it

Export at the opset that the message names, or convert the whole model. Raising the number alone
changes the meaning of other nodes.
"""

from onnxdoctor.core.rule import ERROR, Rule

OPERATOR_TOO_NEW = Rule(__name__, ERROR)
