"""The heads, cache or mask of an attention operator do not fit.

Features split evenly into heads, query heads are a multiple of key heads, and keys, values and
their caches agree.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 23]>
g (float[1,4,10] q) => (float[1,4,10] y) {
  y = Attention <q_num_heads = 3, kv_num_heads = 3> (q, q, q)
}
```

## How to mend it

Correct the number of heads, or the layout of the marked input.
"""

from onnxdoctor.core.rule import ERROR, Rule

ATTENTION = Rule(__name__, ERROR)
