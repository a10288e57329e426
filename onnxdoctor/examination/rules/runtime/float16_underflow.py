"""A value is too small for float16, and an output suffers.

Below 6e-8 float16 has only 0. A variance or a product of probabilities that falls there is lost,
and a later division or logarithm makes that plain. It is reported only if rounding these nodes, and
no others, changes an output by more than 2%. It is an error under `--precision float16`.

## Example

```onnx run --input x=[0.0001,0.00005] --precision float16
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] x) => (float[2] y) {
  square = Mul (x, x)
  y = Div (square, x)
}
```

## How to mend it

Keep the nodes that the help lists in float32, or scale the values up before them.
"""

from onnxdoctor.core.rule import WARNING, Rule

FLOAT16_UNDERFLOW = Rule(__name__, WARNING)
