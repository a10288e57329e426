"""The lists that describe an ai.onnx.ml model do not fit one another, or the input.

Keys and values, the columns of a tree's nodes, and coefficients and features must match in
length, and ids must exist.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
g (int64[N] x) => (float[N] y) {
  y = ai.onnx.ml.LabelEncoder <keys_int64s = [1, 2], values_floats = [0.5]> (x)
}
```

## How to mend it

Convert the model again, with the input's real number of features.
"""

from onnxdoctor.core.rule import ERROR, Rule

ML_ATTRIBUTE = Rule(__name__, ERROR)
