"""The indices or updates of a gather or scatter do not fit the data.

The last axis of ND indices holds the coordinates of one entry, and there is one update for each
entry or slice that they pick.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[4,3] x, int64[2,1] rows, float[2,2] new) => (float[4,3] y) {
  y = ScatterND (x, rows, new)
}
```

## How to mend it

Give the updates the shape that the same indices would gather.
"""

from onnxdoctor.core.rule import ERROR, Rule

INDEX_SHAPE = Rule(__name__, ERROR)
