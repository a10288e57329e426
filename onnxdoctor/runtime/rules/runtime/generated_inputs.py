"""The model went wrong on the first generated inputs, and ran well on others.

Either those inputs are not what the model is for, as with negative numbers for a logarithm, or
the model takes fewer inputs than it declares, as when a batch of 1 is built in. The results shown
are those of the inputs that worked.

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
