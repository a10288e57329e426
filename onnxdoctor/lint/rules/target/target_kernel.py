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

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.inference.faults import evidence
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import schemas
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    for target in subject.targets:
        for visit, (message, cure, marked) in target.obstacles(subject.analysis):
            marks = None if marked is None else {marked: ()}
            rows = evidence(
                schemas.of(visit.node), visit.operands, subject.analysis.knowledge, marks
            )
            yield Finding(
                TARGET_KERNEL,
                f"{target.label} {message}",
                cure,
                visit.node,
                operands=rows,
                target=target.label,
            )


TARGET_KERNEL = Rule(__name__, ERROR, check=check)
