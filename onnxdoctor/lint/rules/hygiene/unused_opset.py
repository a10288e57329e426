"""A domain is imported, but no node uses it.

A runtime that does not know the domain or its version may refuse the model. onnxruntime's
optimiser imports every domain that it has.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
g (float[3] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Remove the import. The fix does that, and is safe.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.rewrite.remove import remove_where
from onnxdoctor.support.wording import quoted


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    used = {
        "",
        *(node.domain for node in model.nodes),
        *(domain for domain, _, _ in model.functions),
    }
    unused = [domain for domain in model.opsets if domain not in used]
    if unused and not model.proto.training_info and len(unused) < len(model.opsets):
        yield Finding(
            UNUSED_OPSET,
            f"no node uses the imported {quoted(unused)}",
            "remove the import",
            detail=unused,
        )


def fix(model: Model, findings: Sequence[Finding]) -> None:
    remove_where(model.proto.opset_import, lambda entry: entry.domain in findings[0].detail)


UNUSED_OPSET = Rule(__name__, WARNING, check=check, fix=fix)
