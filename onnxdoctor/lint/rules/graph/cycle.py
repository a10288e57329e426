"""Nodes depend on one another in a circle.

No order can run them. It usually comes from rewiring every reader of a value, including the node
that was just inserted after it.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  a = Add (x, y)
  y = Relu (a)
}
```

## How to mend it

Rewire the node that reads a later result. For real feedback, use Loop or Scan.
"""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import series


def check(subject: Subject) -> Iterator[Finding]:
    for graph in subject.model.graphs:
        for first, *others in graph.cycles:
            name = next(
                name for name in first.reads if graph.producers.get(name) in (first, *others)
            )
            notes = (
                (Related(f"the cycle goes through {series(n.label for n in others)}"),)
                if others
                else ()
            )
            message = f"the node reads `{name}`, which depends on its own result"
            yield Finding(
                CYCLE, message, "rewire it; for feedback, use Loop or Scan", first, name, notes
            )


CYCLE = Rule(__name__, ERROR, check=check, with_infer=True)
