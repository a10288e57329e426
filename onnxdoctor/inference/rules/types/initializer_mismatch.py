"""An initializer contradicts the input of the same name.

It is that input's default, and so must be a valid value for it.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] w) => (float[?] y) <float[2] w = {1, 2}> {
  y = Relu (w)
}
```

## How to mend it

Make the two agree, or remove the input so that the initializer is a constant.
"""

from onnxdoctor.core.rule import ERROR, Rule

INITIALIZER_MISMATCH = Rule(__name__, ERROR)
