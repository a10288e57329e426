"""An attribute is stored as the wrong type.

`onnx.helper` takes the type from the Python value, so 1 makes an int where a float is needed, and
1 is not [1].

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = Elu <alpha = 1> (x)
}
```

## How to mend it

Store it as the type that the message names. The fix does so where the numbers stay the same,
which is safe.
"""

from collections.abc import Sequence

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node


def fix(_model: Model, findings: Sequence[Finding]) -> None:
    for finding in findings:
        assert isinstance(finding.at, Node)
        if stored := finding.at.attribute(finding.detail.name):
            stored.CopyFrom(finding.detail)


ATTRIBUTE_TYPE = Rule(__name__, ERROR, fix=fix, at_load=True)
