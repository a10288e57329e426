"""Every element of an output is the same number, in a model that is quantised.

A scale that is far too large, or a range that was calibrated on other data, leaves one level for
everything. It is reported for floats, from 8 elements, where no size depends on the data: a
detector that found nothing may well give zeros.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (float[8] x) => (float[8] y) <float scale = {100}, int8 zero = {0}> {
  q = QuantizeLinear (x, scale, zero)
  y = DequantizeLinear (q, scale, zero)
}
```

## How to mend it

`onnxdoctor diff FLOAT QUANTISED --run` names the node. If the inputs were generated, try real ones.
"""

from onnxdoctor.core.rule import WARNING, Rule

COLLAPSED_OUTPUT = Rule(__name__, WARNING)
