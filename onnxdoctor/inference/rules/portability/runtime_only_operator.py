"""An operator in the default domain is onnxruntime's own.

Its optimiser and its model builder emit SimplifiedLayerNormalization, and LayerNormalization
below opset 17. onnx's checker and other runtimes refuse them.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 14]>
g (float[N,4] x, float[4] scale) => (float[N,4] y) {
  y = LayerNormalization (x, scale)
}
```

## How to mend it

Nothing, if the model runs only on onnxruntime. Otherwise export it without the fusions, or at an
opset where the operator is standard.
"""

from onnxdoctor.core.rule import WARNING, Rule

RUNTIME_ONLY_OPERATOR = Rule(__name__, WARNING)
