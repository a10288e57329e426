"""A standard domain has no such operator.

The name is misspelt, the node belongs to another domain, or a converter left an operator of
TensorFlow or PyTorch untranslated. An operator in a domain of its own is no fault; see
`not-checked`.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = ReLU (x)
}
```

## How to mend it

Correct the name, which is case-sensitive, or set the node's `domain` and import it. A domain does
not help an untranslated operator: convert the model again.
"""

from onnxdoctor.core.rule import ERROR, Rule

UNKNOWN_OPERATOR = Rule(__name__, ERROR)
