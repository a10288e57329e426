"""The branches of an If give different types for one output.

They may differ in shape, but not in element type or kind.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (bool c, float[3] x) => (float[3] y) {
  y = If (c) <
    then_branch = yes () => (a) { a = Relu (x) },
    else_branch = no () => (b) { b = Cast <to = 7> (x) }
  >
}
```

## How to mend it

Cast at the end of one branch.
"""

from onnxdoctor.core.rule import ERROR, Rule

BRANCH_MISMATCH = Rule(__name__, ERROR, at_load=True)
