"""A node in a subgraph writes a name that is visible from an enclosing graph.

The specification forbids it, since readers could not tell which value is meant. Sibling subgraphs
may share names.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (bool c, float[3] x) => (float[3] y) {
  y = If (c) <
    then_branch = yes () => (float[3] x) { x = Constant <value_floats = [1.0, 2.0, 3.0]> () },
    else_branch = no () => (b) { b = Abs (x) }
  >
}
```

## How to mend it

Rename the inner value.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node


def check(subject: Subject) -> Iterator[Finding]:
    for graph in subject.model.graphs:
        for name, node in graph.producers.items() if graph.owner else ():
            if _is_visible(name, graph.owner):
                message = f"`{name}` is already defined in an enclosing graph"
                yield Finding(SHADOWED_NAME, message, "rename it in the subgraph", node, name)


def _is_visible(name: str, owner: Node | None) -> bool:
    while owner is not None:
        outer = owner.graph
        if name in outer.given or (
            name in outer.producers and outer.producers[name].index < owner.index
        ):
            return True
        owner = outer.owner
    return False


SHADOWED_NAME = Rule(__name__, ERROR, check=check, with_infer=True)
