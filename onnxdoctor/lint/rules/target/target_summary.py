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

from onnxdoctor.lint.rule import INFO, Rule, Subject
from onnxdoctor.lint.targets import kernels, releases
from onnxdoctor.model.findings import Finding
from onnxdoctor.wording import plural


def check(subject: Subject) -> Iterator[Finding]:
    target = subject.settings.target
    if target is None:
        return
    oldest = releases.oldest_for(releases.needed_by(subject.model))
    if oldest:
        yield Finding(f"the model meets the IR and opset limits of onnxruntime {oldest} and later")
    if releases.limits(target) is None:
        yield Finding(
            "IR version and opsets not checked: "
            f"the limits of {releases.label(target)} are not known"
        )
    if reason := kernels.why_unknown(target):
        yield Finding(f"kernels not checked: {reason}")
    elif untyped := kernels.untyped_nodes(subject):
        yield Finding(
            f"kernels not checked for {plural(len(untyped), 'node')} of unknown types",
            None,
            untyped[0],
        )
    if kernels.has_custom_library(subject):
        yield Finding("kernels not checked for custom operators: a library does not list them")


RULE = Rule(INFO, check=check)
