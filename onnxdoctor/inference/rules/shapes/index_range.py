"""An index that is known lies outside its axis.

Indices run from -size to size - 1. They are known where they are constant or computed from
shapes, as positions from a Range are.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[4,8] table) => (float[8] y) <int64 index = {4}> {
  y = Gather (table, index)
}
```

## How to mend it

Correct the index, or enlarge the table. If a pinned length causes it, the model has a limit on
that length.
"""

from onnxdoctor.core.rule import ERROR, Rule

INDEX_RANGE = Rule(__name__, ERROR)
