"""A node is stored before the node that makes its input.

The specification requires topological order. onnxruntime sorts nodes by itself, but onnx's
checker and many other tools do not.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = Abs (hidden)
  hidden = Relu (x)
}
```

## How to mend it

Sort the nodes. The fix does that, moving as few as it can, and is safe.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.rewrite.replace import reorder
from onnxdoctor.support.wording import plural


def check(subject: Subject) -> Iterator[Finding]:
    for graph in subject.model.graphs:
        if graph.is_sorted:
            continue
        looped = {node for cycle in graph.cycles for node in cycle}
        early = [
            (node, need)
            for node in graph.nodes
            for need in graph.needs(node)
            if need.index > node.index and not (node in looped and need in looped)
        ]
        if early:
            node, need = early[0]
            name = next(name for name in node.reads if name and name in need.outputs)
            notes = [Related(f"`{name}` is made by {need.label}, further on", need.location(name))]
            if more := len({node for node, _ in early}) - 1:
                notes.append(Related(f"the same holds for {plural(more, 'more node')}"))
            message = f"`{name}` is read before it is made"
            yield Finding(
                NODE_ORDER,
                message,
                "sort the nodes",
                node,
                name,
                tuple(notes),
                detail=None if looped else graph,
            )


def fix(_model: Model, findings: Sequence[Finding]) -> None:
    for finding in findings:
        reorder(finding.detail, finding.detail.order)


NODE_ORDER = Rule(__name__, ERROR, check=check, fix=fix, with_infer=True)
