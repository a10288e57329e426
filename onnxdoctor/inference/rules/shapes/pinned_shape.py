"""A shape given with `--input-shape` contradicts the input's declaration.

Only sizes that the model leaves open can be pinned. A runtime would refuse such an input.

## Example

```onnx --input-shape x=1x4
<ir_version: 10, opset_import: ["" : 21]>
g (float[N,3] x) => (float[N,3] y) {
  y = Relu (x)
}
```

## How to mend it

Pin a shape that fits, or export the model with that axis dynamic.
"""

from onnxdoctor.core.rule import ERROR, Rule

PINNED_SHAPE = Rule(__name__, ERROR)
