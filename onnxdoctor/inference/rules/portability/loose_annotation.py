"""A declared shape is wrong in a way that runtimes tolerate.

A label or a number is true for only some inputs, a Constant is annotated wrongly, or the items of
a sequence are. Tools that trust the declaration will compute wrong shapes. A label is reported
only when sizes are found that meet every constraint and contradict it.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,3] x) => (float[1,3] y) {
  y = Relu (x)
}
```

## How to mend it

Correct the declaration. The fix drops such `value_info` and corrects an output's labels, which is
safe. It changes an output's fixed size only with `--unsafe-fixes`.
"""

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.rules.declarations import changes_the_interface, correct_declarations

LOOSE_ANNOTATION = Rule(__name__, WARNING, fix=correct_declarations, erases=changes_the_interface)
