"""A graph or an initializer has no name.

The specification requires both, and onnx's checker refuses a model without them.

## Example

```textproto
ir_version: 10
opset_import { version: 21 }
graph {}
```

## How to mend it

Name it. The fix names graphs, and is safe.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model


def check(subject: Subject) -> Iterator[Finding]:
    for graph in subject.model.graphs:
        if not graph.is_function and not graph.proto.name:
            yield Finding(
                MISSING_NAME, "the graph has no name", "set its `name`", graph, detail=graph
            )
        if any(not name for name, _ in graph.initializers):
            yield Finding(
                MISSING_NAME, "an initializer has no name", "name it, or remove it", graph
            )


def fix(_model: Model, findings: Sequence[Finding]) -> None:
    for finding in findings:
        finding.detail.proto.name = finding.detail.role


MISSING_NAME = Rule(__name__, ERROR, check=check, fix=fix)
