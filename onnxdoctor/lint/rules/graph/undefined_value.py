"""A node reads a name that nothing defines.

It is no input, initializer or node output of its graph or of an enclosing one. Removing or
renaming a node leaves such names behind.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  hidden = Relu (x)
  y = Abs (hiden)
}
```

## How to mend it

Correct the name, or restore what made it.
"""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.support.wording import did_you_mean, series

MAX_SUGGESTED = 50  # names; each suggestion searches the whole graph


def check(subject: Subject) -> Iterator[Finding]:
    readers: dict[tuple[Graph, str], list[Node]] = {}
    for graph in subject.model.graphs:
        missing = {name for name in graph.captured if not graph.resolve(name)}
        for node in graph.nodes if missing else ():
            for name in missing.intersection(node.inputs):
                readers.setdefault((graph.root, name), []).append(node)
    for (_, name), (first, *others) in sorted(readers.items(), key=lambda item: item[0][1]):
        notes = (
            (Related(f"it is also read by {series(n.label for n in others)}"),) if others else ()
        )
        hint = did_you_mean(name, first.graph.unread) if len(readers) < MAX_SUGGESTED else ""
        remedy = f"make it an input, an initializer or a node's output{hint}"
        yield Finding(UNDEFINED_VALUE, f"nothing defines `{name}`", remedy, first, name, notes)


UNDEFINED_VALUE = Rule(__name__, ERROR, check=check, with_infer=True)
