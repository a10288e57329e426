"""An input that describes a shape has the wrong length, or an impossible value.

This covers the pads of Pad, the scales and sizes of Resize, the shape of Expand and
ConstantOfShape, the repeats of Tile and the k of TopK.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,3] x) => (float[4,3] y) <int64[2] shape = {4, -1}> {
  y = Expand (x, shape)
}
```

## How to mend it

Follow ONNX's convention, which may not be the framework's: Expand writes 1 where PyTorch writes
-1, and Pad lists every start before every end.
"""

from onnxdoctor.core.rule import ERROR, Rule

SHAPE_OPERAND = Rule(__name__, ERROR)
