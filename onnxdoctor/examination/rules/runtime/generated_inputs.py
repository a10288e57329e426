"""The model went wrong on generated inputs, which may be to blame.

Either those inputs are not what the model is for, as with negative numbers for a logarithm, or
the model takes fewer inputs than it declares. If it ran well on others, the results shown are of
those. If it ran on none, the run is listed as not checked.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (float[4,8] x) => (float[4,8] y) {
  y = Log (x)
}
```

## How to mend it

If the model should take such inputs, mend the node. If not, give real ones with `--inputs`, or
pin sizes with `--dim`.
"""

from onnxdoctor.core.rule import WARNING, Rule

GENERATED_INPUTS = Rule(__name__, WARNING)
