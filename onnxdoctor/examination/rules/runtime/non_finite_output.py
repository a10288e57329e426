"""An output holds NaN or Inf.

The finding is at the node that made it from sound operands, inside a Loop, an If or a function if
need be. An Inf that is a mask is not blamed, nor is a NaN or an Inf that `--expect` has in the
same place. On generated inputs it is reported only if every one of them gives it.

## Example

```onnx run --input x=[1,0]
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] x) => (float[2] y) {
  y = Div (x, x)
}
```

## How to mend it

Keep the node's operands in its domain, with a small epsilon or a Clip.
"""

from onnxdoctor.core.rule import ERROR, Rule

NON_FINITE_OUTPUT = Rule(__name__, ERROR)
