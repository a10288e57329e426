"""onnx and onnxruntime give a node's output different shapes.

The model may run on both and compute different things, so the sizes in dispute are left unknown.

| Node | onnx | onnxruntime |
|---|---|---|
| Pooling with `VALID` and `ceil_mode` | Drops a partial last window | Keeps it |
| Pooling with `SAME_*` and dilations | Pads for the dilated kernel | Pads for the plain one |
| SplitToSequence with a scalar `split` | Ignores `keepdims` | Drops the axis, or fails |
| PRelu with a slope larger than `X` | Keeps the shape of `X` | Stretches `X` |
| `keepdims`, `ceil_mode`, `allowzero` or `noop_with_empty_axes` not 0 or 1 | May be on | Off |

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,1,5] x) => (float[1,1,?] y) {
  y = MaxPool <kernel_shape = [2], strides = [2], auto_pad = "VALID", ceil_mode = 1> (x)
}
```

## How to mend it

Follow the help, which gives a spelling that both read alike, such as `pads` for `auto_pad`.
"""

from onnxdoctor.core.rule import WARNING, Rule

AMBIGUOUS_SHAPE = Rule(__name__, WARNING)
