"""The target has no kernel for a node, or none for its types.

Checked only with `--target`, against the kernels of the installed onnxruntime. An operator that
expands into others passes if they do, float16 passes where float32 does, and any provider may
fall back on the CPU.

## Example

```onnx --target onnxruntime
<ir_version: 10, opset_import: ["" : 21]>
g (double[3] x) => (double[3] y) {
  y = Tan (x)
}
```

## How to mend it

Cast to one of the types that the help lists, and back. For a custom operator, name its library
with `--custom-ops`.
"""

from collections.abc import Iterator

from onnxdoctor.lint.rule import ERROR, Rule, Subject
from onnxdoctor.lint.targets import kernels
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    target = subject.settings.target
    if target is not None and kernels.why_unknown(target) is None:
        yield from kernels.obstacles(subject, target)


RULE = Rule(ERROR, check=check)
