"""A normalisation's scale, bias or statistics do not fit its input.

Batch, instance and group normalisation take one value per channel, on axis 1. The parameters of
layer normalisation must broadcast onto the input.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[N,3,8] x, float[2] scale, float[2] bias) => (float[N,3,8] y) {
  y = InstanceNormalization (x, scale, bias)
}
```

## How to mend it

Resize the parameters, or Transpose the input so that the channels are where the operator looks.
"""

from onnxdoctor.core.rule import ERROR, Rule

NORM_PARAMETER = Rule(__name__, ERROR)
