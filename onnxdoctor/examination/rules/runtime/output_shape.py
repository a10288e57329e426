"""An output's shape is not the one that a label, a loose declaration or inference gives.

Runtimes tolerate a wrong label, a size that is true for only some inputs, and a wrong shape for
the items of a sequence. A size may also differ only because the inputs were generated. Where it
is inference that differs, the backend or onnxdoctor departs from the specification.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (float[n] x) => (float[n] y) {
  y = Concat <axis = 0> (x, x)
}
```

## How to mend it

Correct the declaration. If it is right, compare the backends with `onnxdoctor diff`.
"""

from onnxdoctor.core.rule import WARNING, Rule

OUTPUT_SHAPE = Rule(__name__, WARNING)
