"""A convolution's input, weight, bias and groups do not agree.

The weight of Conv is [filters, channels / group, kernel…]; that of ConvTranspose is [channels,
filters / group, kernel…]. The bias has one value per filter.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,224,224,3] image, float[8,3,3,3] w) => (float[1,8,?,?] y) {
  y = Conv (image, w)
}
```

## How to mend it

ONNX puts the channels on axis 1: Transpose a channels-last input. Otherwise correct `group` or
the weight.
"""

from onnxdoctor.core.rule import ERROR, Rule

CONV = Rule(__name__, ERROR)
