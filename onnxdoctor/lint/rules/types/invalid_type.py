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
from onnxdoctor.inference.protos import from_type
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.types import element_codes


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    for graph, declared in model.distinct_declarations:
        if stray := [c for c in element_codes(declared.type) if c and c not in dtypes.BY_CODE]:
            yield Finding(
                INVALID_TYPE,
                f"`{declared.name}` is declared with the element type {stray[0]}, "
                "which does not exist",
                "correct it, or upgrade onnx if the model is newer",
                graph,
                declared.name,
            )
    for graph in model.graphs:
        if "" in (*graph.inputs, *graph.outputs):
            role = "input" if "" in graph.inputs else "output"
            yield Finding(INVALID_TYPE, f"an {role} has no name", "name it, or remove it", graph)
    for declared in model.proto.graph.input:
        fact, name = from_type(declared.type), declared.name
        invalid = any(c and c not in dtypes.BY_CODE for c in element_codes(declared.type))
        if name and "?" in type_name(fact) and fact != Unknown(opaque=True) and not invalid:
            yield Finding(
                INVALID_TYPE,
                f"the input `{name}` has no element type",
                "declare its type",
                model.main,
                name,
            )


INVALID_TYPE = Rule(__name__, ERROR, check=check)
