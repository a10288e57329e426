"""A value that a Loop or a Scan carries changes its type in the body.

What the body gives is its next input. Its shape may change in a Loop, but never its type.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (int64 n, float[3] x) => (float[3] y) {
  y = Loop (n, , x) <body = step (int64 i, bool go, s) => (bool more, t) {
    more = Identity (go)
    t = Cast <to = 11> (s)
  }>
}
```

## How to mend it

Cast it back at the end of the body, or Cast the initial value.
"""

from onnxdoctor.core.rule import ERROR, Rule

LOOP_CARRIED_TYPE = Rule(__name__, ERROR, at_load=True)
