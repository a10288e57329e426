"""A node has too many or too few inputs or outputs, or a required one is empty.

An empty name skips an optional input only. Which inputs are optional changes between opsets.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = Add (x)
}
```

## How to mend it

Give the inputs and outputs that the help lists; `?` marks an optional one.
"""

from onnxdoctor.core.rule import ERROR, Rule

ARITY = Rule(__name__, ERROR, at_load=True)
