"""In float16 an output is off by more than 2%, though no value is out of range.

Float16 has about three digits, so the difference of two large and close numbers has none. The
finding is at the first node up to which rounding is enough to lose the output. What follows a
choice, such as TopK, is left out, since any rounding can tip a near tie. It is an error
under `--precision float16`.

## Example

```onnx run --input x=[0.3,0.7] --precision float16
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] x) => (float[2] y) <float offset = {4000}> {
  shifted = Add (x, offset)
  y = Sub (shifted, offset)
}
```

## How to mend it

Keep that node, and those that read it, in float32, and run again.
"""

from onnxdoctor.core.rule import WARNING, Rule

FLOAT16_LOSS = Rule(__name__, WARNING)
