"""An operator is deprecated at the imported opset, though onnxruntime still runs it.

onnx's checker refuses the model, and other runtimes may.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 18]>
g (float[1,4,2] x, float[2] s) => (float[1,4,2] y) {
  y = GroupNormalization <num_groups = 2> (x, s, s)
}
```

## How to mend it

Use the successor that the help names.
"""

from onnxdoctor.core.rule import WARNING, Rule

DEPRECATED_OPERATOR = Rule(__name__, WARNING)
