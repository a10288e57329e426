"""A branch or a body takes or gives the wrong values.

A branch takes nothing. A Loop's body takes the iteration number, the condition and the carried
values, and gives the condition, the carried values and the scan outputs.
Scan outputs, and the states of a Scan, keep one shape throughout.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (int64 n, float[3] x) => (float[3] y) {
  y = Loop (n, , x) <body = step (float[3] s) => (float[3] t) { t = Relu (s) }>
}
```

## How to mend it

Give the subgraph the inputs and outputs that the help lists, in that order.
"""

from onnxdoctor.core.rule import ERROR, Rule

SUBGRAPH_SIGNATURE = Rule(__name__, ERROR, at_load=True)
