"""A float16 node overflows, and the CPU provider hides it.

That provider computes chains of float16 nodes in float32, so the model seems well until it runs
on a GPU. `run` rounds after each node, and reports an overflow if the outputs then change.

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
