"""A position lies outside a sequence whose length is known.

Positions run from -length to length - 1; an insert may also use the length. An empty sequence has
nothing to read, erase or join.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) <int64 two = {2}> {
  pair = SequenceConstruct (x, x)
  y = SequenceAt (pair, two)
}
```

## How to mend it

Correct the position; -1 is the last item.
"""

from onnxdoctor.core.rule import ERROR, Rule

SEQUENCE_POSITION = Rule(__name__, ERROR)
