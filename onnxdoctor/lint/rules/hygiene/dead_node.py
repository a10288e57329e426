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

Remove it, or make its result an output. The fix removes it, and is safe.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.lint.rule import WARNING, Rule, Subject
from onnxdoctor.model import editing
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.wording import plural


def check(subject: Subject) -> Iterator[Finding]:
    if not subject.is_connected:
        return
    for graph in subject.model.graphs:
        if all(not graph.used.keys().isdisjoint(node.outputs) for node in graph.nodes):
            continue  # a dead chain has an end that nothing reads
        kept = {*graph.outputs, *subject.model.mentioned}
        alive = _upstream(
            graph,
            [n for n in graph.nodes if kept.intersection(n.outputs) or not any(n.outputs)],
            set(),
        )
        for node in reversed(graph.order) if len(alive) < len(graph.nodes) else ():
            if node not in alive:
                chain = _upstream(graph, [node], alive)
                alive |= chain
                more = (
                    f", or on the {plural(len(chain) - 1, 'node')} before it"
                    if len(chain) > 1
                    else ""
                )
                yield Finding(
                    f"no output depends on this {node.op_type}{more}",
                    "remove it",
                    node,
                    detail=chain,
                )


def _upstream(graph: Graph, ends: list[Node], stop: set[Node]) -> set[Node]:
    found = set(ends)
    while ends:
        for need in graph.needs(ends.pop()):
            if need not in found and need not in stop:
                found.add(need)
                ends.append(need)
    return found


def fix(subject: Subject, findings: Sequence[Finding]) -> None:
    doomed = {node for finding in findings for node in finding.detail}
    for graph in reversed(subject.model.graphs):
        # A node stays if it feeds a dead one that the user has chosen to keep.
        kept = _upstream(graph, [node for node in graph.nodes if node not in doomed], set())
        editing.remove_nodes(graph, [node for node in graph.nodes if node not in kept])


RULE = Rule(WARNING, check=check, fix=fix)
