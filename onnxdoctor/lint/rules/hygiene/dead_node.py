"""No output depends on a node.

Runtimes still load it, need a kernel for it, and may run it. A dead chain is reported once, at
its end.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  spare = Abs (x)
  y = Relu (x)
}
```

## How to mend it

Remove it, or make its result an output. The fix removes it. Nodes that hold or read a weight go
only with `--unsafe-fixes`, because they may be a head that was left unwired.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.tensors import is_weight
from onnxdoctor.rewrite.remove import remove_nodes
from onnxdoctor.support.wording import plural


def check(subject: Subject) -> Iterator[Finding]:
    if not subject.is_connected:
        return
    for graph in subject.model.graphs:
        if not any(map(graph.used.keys().isdisjoint, (node.outputs for node in graph.nodes))):
            continue  # a dead chain has an end that nothing reads
        kept = {*graph.outputs, *subject.model.mentioned}
        ends = (n for n in graph.nodes if kept.intersection(n.outputs) or not any(n.outputs))
        explained = {name for node in graph.upstream(ends) for name in node.outputs if name}
        for node in reversed(graph.order):
            if any(node.outputs) and explained.isdisjoint(node.outputs):
                chain = graph.upstream([node], explained)
                explained.update(name for dead in chain for name in dead.outputs if name)
                more = (
                    f", or on the {plural(len(chain) - 1, 'node')} before it"
                    if len(chain) > 1
                    else ""
                )
                yield Finding(
                    DEAD_NODE,
                    f"no output depends on this {node.op_type}{more}",
                    "remove it",
                    node,
                    detail=chain,
                )


def fix(model: Model, findings: Sequence[Finding]) -> None:
    doomed = {node for finding in findings for node in finding.detail}
    for graph in reversed(model.graphs):
        # A node stays if it feeds a dead one that the user has chosen to keep.
        kept = graph.upstream(node for node in graph.nodes if node not in doomed)
        remove_nodes(graph, [node for node in graph.nodes if node not in kept])


def erases(finding: Finding) -> bool:
    named = ((node.graph, name) for node in finding.detail for name in (*node.reads, *node.outputs))
    return any(is_weight(constants.named(graph, name)) for graph, name in named)


DEAD_NODE = Rule(__name__, WARNING, check=check, fix=fix, erases=erases)
