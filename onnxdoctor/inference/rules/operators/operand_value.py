"""A known input has a value on which the operator cannot work.

Examples are a Range step of 0, an integer division by 0, and reading an optional that is always
empty.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (int64[3] x) => (int64[3] y) <int64 zero = {0}> {
  y = Div (x, zero)
}
```

## How to mend it

Correct the constant, or the computation that the table traces it to.
"""

from onnxdoctor.core.rule import ERROR, Rule

OPERAND_VALUE = Rule(__name__, ERROR)
