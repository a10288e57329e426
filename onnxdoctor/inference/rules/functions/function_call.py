"""A call does not fit its function.

It has more inputs or outputs than the function, names an overload that does not exist,
or sets an attribute with another type than the
body uses.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[3] x) => (float[3] y) {
  y = local.Twice (x, x)
}
<domain: "local", opset_import: ["" : 21]>
Twice (a) => (b) { b = Add (a, a) }
```

## How to mend it

Correct the call.
"""

from onnxdoctor.core.rule import ERROR, Rule

FUNCTION_CALL = Rule(__name__, ERROR, at_load=True)
