"""Scales or zero points do not fit the tensor that they describe.

There is one for the tensor, one per entry of `axis`, or one per block, and the zero points have
the shape of the scales. `axis` is 1 unless it is set.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (int8[2,3] x, float[2] scale) => (float[2,3] y) {
  y = DequantizeLinear (x, scale)
}
```

## How to mend it

Set `axis` to the one that the scales were computed along; for a Conv weight that is 0.
"""

from onnxdoctor.core.rule import ERROR, Rule

QUANTIZATION = Rule(__name__, ERROR)
