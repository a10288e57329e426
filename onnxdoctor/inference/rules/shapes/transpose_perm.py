"""The `perm` of a Transpose is not a permutation of the input's axes.

It must name each axis from 0 to rank - 1 exactly once. A repeated or negative axis is wrong
whatever the rank, so it is reported even where the rank is unknown.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3,4] x) => (float[?,?,?] y) {
  y = Transpose <perm = [1, 0, 1]> (x)
}
```

## How to mend it

List each axis once: entry i of `perm` is the input axis that becomes axis i.
"""

from onnxdoctor.core.rule import ERROR, Rule

TRANSPOSE_PERM = Rule(__name__, ERROR)
