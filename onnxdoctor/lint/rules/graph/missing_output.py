"""Nothing in a graph produces one of its outputs.

A subgraph cannot return an outer value directly, either: one of its own nodes must make it.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] result) {
  y = Relu (x)
}
```

## How to mend it

Rename the output or the node's result. In a subgraph, pass the outer value through an Identity.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import did_you_mean


def check(subject: Subject) -> Iterator[Finding]:
    for graph in subject.model.graphs:
        for name in dict.fromkeys(filter(None, graph.outputs)):
            if graph.defines(name):
                continue
            if graph.resolve(name):
                message = f"the subgraph returns the outer value `{name}` directly"
                yield Finding(
                    MISSING_OUTPUT,
                    message,
                    "pass it through an Identity in the subgraph",
                    graph.owner,
                    name,
                )
            else:
                remedy = f"name a node's output so, or remove it{did_you_mean(name, graph.unread)}"
                yield Finding(
                    MISSING_OUTPUT, f"nothing produces the output `{name}`", remedy, graph, name
                )


MISSING_OUTPUT = Rule(__name__, ERROR, check=check, with_infer=True)
