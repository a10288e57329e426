"""A node fails unless the caller overrides an input's default.

From IR version 4 on, an initializer that is also an input is only a default. The model can work,
but not as most callers will run it.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[6] x, int64[2] target) => (float[?,?] y) <int64[2] target = {2, 4}> {
  y = Reshape (x, target)
}
```

## How to mend it

Correct the initializer. If it was meant as a constant, remove the input too.
"""

from onnxdoctor.core.rule import WARNING, Rule

UNUSABLE_DEFAULT = Rule(__name__, WARNING)
