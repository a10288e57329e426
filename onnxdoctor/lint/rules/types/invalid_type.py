"""An input or output has no name or no element type, or a declared type does not exist.

A caller can learn what to feed and what to expect only from the main graph's declarations.
Subgraphs may leave theirs out.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Declare the type. For an output, `onnxdoctor infer -o` writes it.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.inference.describe import type_name
from onnxdoctor.inference.facts import Unknown
from onnxdoctor.inference.protos import from_declared
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.types import declared_as


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    for serialised, (graph, name) in model.distinct_declarations.items():
        if stray := _stray(declared_as(serialised).codes):
            yield Finding(
                INVALID_TYPE,
                f"`{name}` is declared with the element type {stray[0]}, which does not exist",
                "correct it, or upgrade onnx if the model is newer",
                graph,
                name,
            )
    for graph in model.graphs:
        if "" in (*graph.inputs, *graph.outputs):
            role = "input" if "" in graph.inputs else "output"
            yield Finding(INVALID_TYPE, f"an {role} has no name", "name it, or remove it", graph)
    for declared in model.proto.graph.input:
        serialised, name = declared.type.SerializeToString(), declared.name
        fact = from_declared(serialised)
        is_untyped = "?" in type_name(fact) and fact != Unknown(opaque=True)
        if name and is_untyped and not _stray(declared_as(serialised).codes):
            yield Finding(
                INVALID_TYPE,
                f"the input `{name}` has no element type",
                "declare its type",
                model.main,
                name,
            )


def _stray(codes: list[int]) -> list[int]:
    return [code for code in codes if code and code not in dtypes.BY_CODE]


INVALID_TYPE = Rule(__name__, ERROR, check=check)
