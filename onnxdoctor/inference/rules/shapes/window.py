"""A sliding window does not fit its input.

`kernel_shape`, `strides` and `dilations` have one entry per spatial axis, and `pads` two. The
dilated kernel must fit into the padded input, or the output would be empty or of negative size.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,3,4,4] x) => (float[1,3,?,?] y) {
  y = MaxPool <kernel_shape = [7, 7]> (x)
}
```

## How to mend it

Use a smaller kernel, more padding or a larger input. To pool whatever size arrives, use a global
pooling operator.
"""

from onnxdoctor.core.rule import ERROR, Rule

WINDOW = Rule(__name__, ERROR)
