"""What `--target` found, and what it could not check.

It names the oldest onnxruntime that runs the model and, for an accelerator, the pieces that the
graph is cut into. It also says what was left out: a release or a provider with no table, nodes of
unknown types, and custom operators.

## Example

```onnx --target onnxruntime==1.20:CUDA
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Try what was not checked on the real runtime, with `onnxdoctor run`.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import INFO, Rule
from onnxdoctor.lint.rules.target import findings
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.targets.target import Concern


def check(subject: Subject) -> Iterator[Finding]:
    return findings(subject, Concern.SUMMARY, TARGET_SUMMARY)


TARGET_SUMMARY = Rule(__name__, INFO, check=check)
