"""An imported opset does not exist.

Nodes are checked against the newest version that the installed onnx knows.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 99]>
g (float[3] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Correct the import, or upgrade onnx if the model is newer than it.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import schemas
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import canonical_domain


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    imports = [(entry.domain, entry.version) for entry in model.proto.opset_import]
    imports += [pair for body in model.bodies for pair in body.opsets.items()]
    for domain, version in dict.fromkeys(imports):
        latest = schemas.latest_opsets().get(canonical_domain(domain))
        used = any(node.domain == canonical_domain(domain) for node in model.nodes)
        if latest is not None and (version < 1 or (used and version > latest)):
            yield Finding(
                UNKNOWN_OPSET,
                f"opset {version} of `{domain or 'ai.onnx'}` is unknown: the newest is {latest}",
                "correct the import, or upgrade onnx if the model is newer",
            )


UNKNOWN_OPSET = Rule(__name__, ERROR, check=check, with_infer=True)
