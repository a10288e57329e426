"""A Reshape target is invalid, or holds another number of elements.

A target has at most one -1, and a 0 copies the input's size unless `allowzero` is set. Counts
that could agree only for an input with no elements are reported too.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[N,12] x) => (float[N,5,3] y) <int64[3] target = {0, 5, 3}> {
  y = Reshape (x, target)
}
```

## How to mend it

Correct the target. Write -1 for the one size that should take up the rest.
"""

from onnxdoctor.core.rule import ERROR, Rule

RESHAPE = Rule(__name__, ERROR)
