"""Inputs that Scan or SequenceMap reads in step differ in length.

Each iteration takes one slice or item from every such input.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[4,2] a, float[3,2] b) => (float[?,2] y) {
  y = Scan (a, b) <num_scan_inputs = 2, body = step (p, q) => (r) { r = Add (p, q) }>
}
```

## How to mend it

Bring them to one length, or correct `scan_input_axes`.
"""

from onnxdoctor.core.rule import ERROR, Rule

SCAN_LENGTH = Rule(__name__, ERROR)
