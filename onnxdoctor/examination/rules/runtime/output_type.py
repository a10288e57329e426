"""An output of a run contradicts its declared type.

Its kind, its element type, its rank or a size is not what the model promises its callers.

## Example

```onnx run --input shape=[3,2]
<ir_version: 10, opset_import: ["" : 21]>
g (float[6] x, int64[2] shape) => (float[2,3] y) {
  y = Reshape (x, shape)
}
```

## How to mend it

Correct the declaration, or the node that makes the output.
"""

from onnxdoctor.core.rule import ERROR, Rule

OUTPUT_TYPE = Rule(__name__, ERROR)
