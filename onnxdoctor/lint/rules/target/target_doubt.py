"""The target will probably refuse a node, though no run has shown it.

Checked only with `--target`. A note says why it is no proof: it rests on the runtime's
documentation, it was measured on another release, or it depends on the machine or on the branch
that a run takes.

## Example

```onnx --target tensorrt
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,1,4] x) => (float[?,?] y) {
  y = Squeeze (x)
}
```

## How to mend it

Follow the help, or try the model on the real runtime and ignore the finding for that node.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.rules.target import findings
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.targets.target import Concern


def check(subject: Subject) -> Iterator[Finding]:
    return findings(subject, Concern.DOUBT, TARGET_DOUBT)


TARGET_DOUBT = Rule(__name__, WARNING, check=check, cure=cure_in("targets"))
