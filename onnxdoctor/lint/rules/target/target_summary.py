"""What `--target` found, and what it could not check.

It names the oldest onnxruntime release whose limits the model meets. Kernels are known only for
the installed build, so for another release or an absent provider they are reported as not
checked.

## Example

```onnx --target onnxruntime==1.20:CUDA
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

To have kernels checked, run onnxdoctor where that build is installed.
"""

from collections.abc import Iterator
from dataclasses import replace

from onnxdoctor.core.rule import INFO, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.targets.target import Target, Versions


def check(subject: Subject) -> Iterator[Finding]:
    for target in subject.targets:
        yield from (replace(found, target=target.label) for found in _judge(subject, target))


def _judge(subject: Subject, target: Target) -> Iterator[Finding]:
    if oldest := target.oldest_for(Versions.of(subject.model)):
        yield Finding(
            TARGET_SUMMARY, f"the model meets the IR and opset limits of {oldest} and later"
        )
    if target.newest is None:
        message = f"IR version and opsets not checked: the limits of {target.label} are not known"
        yield Finding(TARGET_SUMMARY, message, unchecked=f"the limits of {target.label}")
    for message, node in target.unchecked(subject.analysis):
        yield Finding(TARGET_SUMMARY, message, None, node, unchecked=f"kernels of {target.label}")


TARGET_SUMMARY = Rule(__name__, INFO, check=check)
