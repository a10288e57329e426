"""The model's IR version is missing, unknown, or too old for what the model does.

Before IR version 3 there are no opset imports, and before 4 every initializer must also be an
input.

## Example

```onnx
<ir_version: 3, opset_import: ["" : 9]>
g (float[1] x) => (float[1] y) <float[1] w = {2}> {
  y = Mul (x, w)
}
```

## How to mend it

Set `ir_version`, or upgrade onnx if the model is newer than it. The fix raises a version that is
too old, which is safe.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb

IMPORTS_SINCE, CONSTANTS_SINCE = 3, 4


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    version = model.proto.ir_version
    constants = [
        (graph, tensor.name)
        for graph in (model.graphs if version < CONSTANTS_SINCE else ())
        for tensor in getattr(graph.proto, "initializer", ())
        if tensor.name not in graph.inputs
    ]
    if version < 1:
        yield Finding(IR_VERSION, "the model has no IR version", "set `ir_version`")
    elif version > pb.IR_VERSION:
        yield Finding(
            IR_VERSION,
            f"IR version {version} is unknown: the newest is {pb.IR_VERSION}",
            "correct `ir_version`, or upgrade onnx if the model is newer",
        )
    elif constants:
        graph, name = constants[0]
        message = f"the initializer `{name}` is not an input, as IR version {version} requires"
        yield Finding(
            IR_VERSION,
            message,
            f"set `ir_version` to {CONSTANTS_SINCE}",
            graph,
            name,
            detail=CONSTANTS_SINCE,
        )
    elif version < IMPORTS_SINCE and model.proto.opset_import:
        message = f"IR version {version} has no opset imports, but the model does"
        yield Finding(
            IR_VERSION, message, f"set `ir_version` to {IMPORTS_SINCE}", detail=IMPORTS_SINCE
        )


def fix(model: Model, findings: Sequence[Finding]) -> None:
    model.proto.ir_version = findings[0].detail


IR_VERSION = Rule(__name__, ERROR, check=check, fix=fix)
