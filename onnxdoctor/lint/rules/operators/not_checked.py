"""Part of the model could not be checked.

An operator that neither onnx nor onnxruntime knows leaves its outputs unknown, and faults that
depend on them stay hidden. The external data of a model that was not read from a file cannot be
found.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21, "acme" : 1]>
g (float[3] x) => (float[3] y) {
  y = acme.Sharpen (x)
}
```

## How to mend it

Describe the operator in a file for `--custom-ops`, or declare its outputs in `value_info`.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import INFO, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import schemas
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import did_you_mean, plural


def check(subject: Subject) -> Iterator[Finding]:
    by_reason: dict[str, list[Node]] = {}
    for node, reason in subject.analysis.unchecked.items():
        by_reason.setdefault(reason, []).append(node)
    for reason, nodes in by_reason.items():
        local = [name for domain, name, _ in subject.model.functions if domain == nodes[0].domain]
        hint = did_you_mean(nodes[0].op_type, local)
        remedy = (
            f"describe it with --custom-ops{hint}"
            if not (nodes[0].callee or schemas.of(nodes[0]))
            else None
        )
        yield Finding(
            NOT_CHECKED,
            f"{plural(len(nodes), 'node')} not checked: {reason}",
            remedy,
            nodes[0],
            unchecked=plural(len(nodes), "node"),
        )
    if subject.external_tensors and subject.model.data_files is None:
        yield Finding(
            NOT_CHECKED,
            "external data not checked: the model has no folder",
            "give the model by its path",
            unchecked="external data",
        )


NOT_CHECKED = Rule(__name__, INFO, check=check, with_infer=True)
