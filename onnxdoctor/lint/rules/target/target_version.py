"""The model's IR version or an opset is newer than the target loads.

Checked only with `--target`. The limits of each onnxruntime release since 1.6 are known.

## Example

```onnx --target onnxruntime==1.16
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Export at a lower opset and IR version, or deploy the release that the help names.
`onnx.helper.make_model` stamps the newest of both unless told otherwise.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.rules.target import findings
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.targets.target import Concern


def check(subject: Subject) -> Iterator[Finding]:
    return findings(subject, Concern.VERSION, TARGET_VERSION)


TARGET_VERSION = Rule(__name__, ERROR, check=check, cure=cure_in("targets"))
