"""The weights or states of an RNN, GRU or LSTM do not fit.

They start with the number of directions, and stack one block of `hidden_size` rows per gate: one
for RNN, three for GRU and four for LSTM.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[T,1,3] x, float[1,8,2] w, float[1,8,2] r) => (float[T,1,1,2] y) {
  y = LSTM <hidden_size = 2> (x, w, r)
}
```

## How to mend it

Check `hidden_size`, `direction` and `layout` first: each changes several shapes at once.
"""

from onnxdoctor.core.rule import ERROR, Rule

RECURRENT = Rule(__name__, ERROR)
