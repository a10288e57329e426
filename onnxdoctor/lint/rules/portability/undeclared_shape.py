"""An input or output of the model has no declared shape, or an output has no type.

The specification asks for at least the rank, and onnx's checker insists. Without an input's rank,
little can be inferred or checked.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Declare the rank, with names for the sizes that vary. The fix declares the outputs whose shape is
known, and is safe.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.describe import type_name
from onnxdoctor.inference.facts import Sparse, Tensor
from onnxdoctor.inference.protos import from_declared
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.rewrite.retype import redeclare


def check(subject: Subject) -> Iterator[Finding]:
    main = subject.model.main
    for role, declared in main.declared("input", "output"):
        name, fact = declared.name, from_declared(declared.type.SerializeToString())
        untyped = "?" in type_name(fact) and not declared.type.HasField("opaque_type")
        shapeless = isinstance(fact, Tensor | Sparse) and fact.shape is None
        if name and (
            (role == "output" and (untyped or shapeless))
            or (role == "input" and shapeless and not untyped)
        ):
            value = subject.analysis.proven.value(main, name) if role == "output" else None
            known = value and not value.loss and "?" not in type_name(value.fact)
            yield Finding(
                UNDECLARED_SHAPE,
                f"the {role} `{name}` has no declared {'type' if untyped else 'shape'}",
                "declare at least its rank",
                main,
                name,
                detail=subject.analysis.proven.declaration(main, name) if known else None,
            )


def fix(model: Model, findings: Sequence[Finding]) -> None:
    redeclare(model.main, {finding.value or "": finding.detail for finding in findings})


UNDECLARED_SHAPE = Rule(__name__, WARNING, check=check, fix=fix)
