"""A declared type or shape contradicts the graph.

An output or a `value_info` entry says one thing and the node computes another, most often after
the graph was edited. Runtimes refuse a wrong element type, and optimisers trust a wrong shape.
Declarations downstream that are wrong for the same reason are not reported again.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[N,3] x, float[3,2] w) => (float[N,5] y) {
  y = MatMul (x, w)
}
```

## How to mend it

Correct the declaration, or the node if the declaration says what was meant. The fix drops stale
`value_info`, which is safe. It rewrites an output's type or fixed size only with `--unsafe-fixes`,
because that declaration may be the only sign that a head is missing.
"""

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.inference.rules.declarations import changes_the_interface, correct_declarations

DECLARED_TYPE = Rule(__name__, ERROR, fix=correct_declarations, erases=changes_the_interface)
