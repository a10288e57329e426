"""Two nodes of one graph have the same name.

Nodes need no name, but one that is given must be unique. onnxruntime refuses such a model, unless
all but one of the nodes are Constants, which it turns into initializers. That is only a remark.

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

from onnxdoctor.core.rule import ERROR, INFO, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.rewrite.insert import claim_name


def check(subject: Subject) -> Iterator[Finding]:
    for graph in subject.model.graphs:
        if graph.root.is_function or not graph.repeats_node_names:  # inlining renames the former
            continue
        by_name: dict[str, list[Node]] = {}
        for node in graph.nodes:
            by_name.setdefault(node.name, []).append(node)
        for name, nodes in by_name.items():
            if name and len(nodes) > 1:
                message = f"{len(nodes):,} nodes are named `{name}`"
                yield Finding(
                    DUPLICATE_NODE_NAME,
                    message,
                    "give each a name of its own",
                    nodes[1],
                    detail=nodes[1:],
                    severity=INFO if sum(not is_constant(node) for node in nodes) < 2 else None,
                )


def fix(model: Model, findings: Sequence[Finding]) -> None:
    taken = {node.name for node in model.nodes}
    for node in (node for finding in findings for node in finding.detail):
        node.proto.name = claim_name(node.name, taken)


DUPLICATE_NODE_NAME = Rule(__name__, ERROR, check=check, fix=fix)
