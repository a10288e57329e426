"""The target refuses a node, as it loads the model or on every run.

Checked only with `--target`, against a table that was measured on that release of the real runtime.
It has no kernel or no conversion for the operator or its types, it refuses an attribute's value, or
its API cannot carry an input or an output.

## Example

```onnx --target onnxruntime==1.23
<ir_version: 10, opset_import: ["" : 21]>
g (double[3] x) => (double[3] y) {
  y = Tan (x)
}
```

## How to mend it

Cast to one of the types that the help lists, and back, or deploy the release that it names. For a
custom operator, name its library with `--custom-ops`.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.rules.target import findings
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.targets.target import Concern


def check(subject: Subject) -> Iterator[Finding]:
    return findings(subject, Concern.REFUSAL, TARGET_KERNEL)


TARGET_KERNEL = Rule(__name__, ERROR, check=check, cure=cure_in("targets"))
