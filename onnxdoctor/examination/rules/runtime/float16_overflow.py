"""A value is too large for float16, and an output suffers.

The CPU provider computes chains of float16 nodes in float32, so the model seems well until it runs
on a GPU. `run` rounds after each node. An overflow is reported only if rounding these nodes, and no
others, changes an output by more than 2%, so a mask that becomes -inf is none. It is an error under
`--precision float16`.

## Example

```onnx run --input x=[1000,2]
<ir_version: 10, opset_import: ["" : 21]>
g (float16[2] x) => (float16[2] y) {
  square = Mul (x, x)
  y = Div (square, x)
}
```

## How to mend it

Keep the nodes that the help lists in float32: they run from the overflow to where the values fit
again. onnxruntime's float16 converter takes them as `node_block_list`.
"""

from onnxdoctor.core.rule import WARNING, Rule

FLOAT16_OVERFLOW = Rule(__name__, WARNING)
