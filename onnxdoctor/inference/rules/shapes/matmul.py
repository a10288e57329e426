"""The operands of a matrix product do not fit.

The columns of the left operand must be as many as the rows of the right one, after Gemm's
`transA` and `transB`. Gemm's bias must broadcast onto the product.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[N,3] x, float[4,3] w) => (float[N,4] y) {
  y = MatMul (x, w)
}
```

## How to mend it

Transpose the operand that is the wrong way round, or correct the size of the layer before.
"""

from onnxdoctor.core.rule import ERROR, Rule

MATMUL = Rule(__name__, ERROR)
