"""The model ran, although it breaks the specification.

The backend does not check what is wrong with it. Another one may refuse the model, or give other
results.

## Example

```onnx run --backend reference
<ir_version: 10, opset_import: ["" : 21]>
g (int64[2] a, int32[2] b) => (int64[4] y) {
  y = Concat <axis = 0> (a, b)
}
```

## How to mend it

Run `onnxdoctor check`, which shows each fault with its remedy.
"""

from onnxdoctor.core.rule import WARNING, Rule

TOLERATED_FAULT = Rule(__name__, WARNING)
