"""Nothing reads an initializer.

It makes the file larger, and onnxruntime warns of it at every load.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) <float[1] spare = {1}> {
  y = Relu (x)
}
```

## How to mend it

Wire it in if it was meant to be used, and else remove it. The fix removes it, unless a caller may
feed it as an input. A weight goes only with `--unsafe-fixes`, because it may be the only sign that
a bias or a head is missing.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model
from onnxdoctor.model.tensors import is_weight
from onnxdoctor.rewrite.remove import remove_initializers


def check(subject: Subject) -> Iterator[Finding]:
    for graph in subject.model.graphs if subject.is_connected else ():
        for name, tensor in graph.initializers:
            if name and name not in graph.used and name not in subject.model.mentioned:
                detail = None if name in graph.inputs else graph
                yield Finding(
                    UNUSED_INITIALIZER,
                    f"nothing reads the initializer `{name}`",
                    "wire it in, or remove it" if is_weight(tensor) else "remove it",
                    graph,
                    name,
                    detail=detail,
                )


def fix(_model: Model, findings: Sequence[Finding]) -> None:
    by_graph: dict[Graph, set[str]] = {}
    for finding in findings:
        by_graph.setdefault(finding.detail, set()).add(finding.value or "")
    for graph, names in by_graph.items():
        remove_initializers(graph, names)


def erases(finding: Finding) -> bool:
    return is_weight(finding.detail.stored[finding.value])


UNUSED_INITIALIZER = Rule(__name__, WARNING, check=check, fix=fix, erases=erases)
