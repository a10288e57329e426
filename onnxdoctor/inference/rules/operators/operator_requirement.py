"""onnx's own inference rejects a node.

This is the rule for a requirement that onnxdoctor has no words of its own for. The message is
onnx's.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 29]>
g (uint8[2,4] x) => (uint8[?,?] y) {
  y = Pack <bits = 4, axis = 5> (x)
}
```

## How to mend it

Compare the node with its operator's specification, at the version that the help names.
"""

from onnxdoctor.core.rule import ERROR, Rule

OPERATOR_REQUIREMENT = Rule(__name__, ERROR)
