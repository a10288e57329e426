"""The parts of a Split do not make up the axis.

There is one size per output, and they add up to the axis. Without sizes, the axis must divide
evenly; from opset 18 the last part may be smaller.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[6] x) => (float[2] a, float[3] b) <int64[2] sizes = {2, 3}> {
  a, b = Split (x, sizes)
}
```

## How to mend it

Correct the sizes, or the axis.
"""

from onnxdoctor.core.rule import ERROR, Rule

SPLIT = Rule(__name__, ERROR)
