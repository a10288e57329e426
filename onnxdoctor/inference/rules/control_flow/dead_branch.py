"""A node would fail, but in a subgraph that never runs.

The condition is known, so the model computes what it should. The same goes for a branch that
only an empty input takes, or whose condition follows from shapes but could not be worked out.
 onnxruntime infers shapes in both
branches, though, and may refuse to load it.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2,3] x) => (float[2,3] y) <bool never = {0}, int64[1] one = {1}> {
  y = If (never) <
    then_branch = yes () => (a) { a = Squeeze (x, one) },
    else_branch = no () => (b) { b = Identity (x) }
  >
}
```

## How to mend it

Replace the If with the branch that runs, as constant folding does.
"""

from onnxdoctor.core.rule import WARNING, Rule

DEAD_BRANCH = Rule(__name__, WARNING)
