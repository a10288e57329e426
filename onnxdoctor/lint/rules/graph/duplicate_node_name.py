"""Two nodes of one graph have the same name.

Nodes need no name, but one that is given must be unique. onnxruntime refuses such a model.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  [act] hidden = Relu (x)
  [act] y = Abs (hidden)
}
```

## How to mend it

Rename the later node. The fix adds a number to its name, and is safe.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.lint.rule import ERROR, Rule, Subject
from onnxdoctor.model import editing
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node


def check(subject: Subject) -> Iterator[Finding]:
    for graph in subject.model.graphs:
        by_name: dict[str, list[Node]] = {}
        names = [node.name for node in graph.nodes]
        if graph.root.is_function or len(set(names)) == len(names):  # inlining renames the former
            continue
        for name, node in zip(names, graph.nodes, strict=True):
            by_name.setdefault(name, []).append(node)
        for name, nodes in by_name.items():
            if name and len(nodes) > 1:
                message = f"{len(nodes):,} nodes are named `{name}`"
                yield Finding(message, "give each a name of its own", nodes[1], detail=nodes[1:])


def fix(subject: Subject, findings: Sequence[Finding]) -> None:
    taken = {node.name for node in subject.model.nodes}
    for node in (node for finding in findings for node in finding.detail):
        node.proto.name = editing.claim_name(node.name, taken)


RULE = Rule(ERROR, check=check, fix=fix)
