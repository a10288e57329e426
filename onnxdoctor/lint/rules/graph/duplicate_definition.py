"""A name is defined twice in one graph.

Each value has one definition. The one exception is an initializer that gives an input its
default.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = Relu (x)
  y = Abs (x)
}
```

## How to mend it

Rename one of them, and its readers.
"""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    remedy = "give each definition a name of its own"
    for graph in subject.model.graphs:
        for name in sorted(graph.given_twice):
            noun = "inputs" if graph.inputs.count(name) > 1 else "initializers"
            yield Finding(
                DUPLICATE_DEFINITION, f"two {noun} are named `{name}`", remedy, graph, name
            )
        for name, node in {name: node for node, name in reversed(graph.redefinitions)}.items():
            first = graph.producers[name]
            if name in graph.given:
                note = Related(
                    f"it is already {'an input' if name in graph.inputs else 'an initializer'}"
                )
            else:
                note = Related(f"it is first written by {first.label}", first.location(name))
            yield Finding(
                DUPLICATE_DEFINITION, f"`{name}` is defined twice", remedy, node, name, (note,)
            )


DUPLICATE_DEFINITION = Rule(__name__, ERROR, check=check, with_infer=True)
