"""A call leaves out an input that the function's body needs.

An input that is left out is absent in the body, and may be used only where an input is optional.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[3] x) => (float[3] y) {
  y = local.Plus (x)
}
<domain: "local", opset_import: ["" : 21]>
Plus (a, b) => (c) { c = Add (a, b) }
```

## How to mend it

Pass the input.
"""

from onnxdoctor.core.rule import ERROR, Rule

MISSING_ARGUMENT = Rule(__name__, ERROR, at_load=True)
