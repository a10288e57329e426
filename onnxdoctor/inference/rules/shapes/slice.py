"""The operands of Slice differ in length, or a step is 0.

`starts`, `ends`, `axes` and `steps` are vectors with one entry per sliced axis. Positions past
either end are clamped, and are no fault.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[8] x) => (float[?] y) <int64[1] zero = {0}, int64[1] four = {4}> {
  y = Slice (x, zero, four, zero, zero)
}
```

## How to mend it

Give vectors of one length, and steps other than 0.
"""

from onnxdoctor.core.rule import ERROR, Rule

SLICE = Rule(__name__, ERROR)
