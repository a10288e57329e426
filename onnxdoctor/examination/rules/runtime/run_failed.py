"""The model could not be run.

`run` executes the model again a node at a time, so the finding is at your own node, with the
operands that it really had. If inputs were generated, other plausible ones were tried first, and
a note lists them.

## Example

```onnx run --input index=[7]
<ir_version: 10, opset_import: ["" : 21]>
g (float[4,3] table, int64[1] index) => (float[1,3] row) {
  row = Gather (table, index)
}
```

## How to mend it

Follow the operand that is wrong back to the node that made it; `--trace` shows each. If the inputs
were generated, try real ones with `--inputs`.
"""

from onnxdoctor.core.rule import ERROR, Rule

RUN_FAILED = Rule(
    __name__,
    ERROR,
    cure="what does not run cannot be verified; if it is refused, try `--target onnxruntime`",
)
