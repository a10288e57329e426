"""An output depends on no input, not even on a shape.

Tracing keeps as a constant whatever left the framework on the way: a `.numpy()`, a `.item()`, a
`torch.tensor(...)` of results. The model then returns the example's answer for ever.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[2] x) => (float[2] y, float[2] z) <float[2] stored = {0.3, 0.7}> {
  y = Relu (x)
  z = Identity (stored)
}
```

## How to mend it

Compute it with tensor operations from the inputs. If it is a constant on purpose, ignore this rule.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    main, analysis = subject.model.main, subject.analysis
    # PyTorch drops an input that its trace never used, even the last one.
    is_stored = all(map(is_constant, main.nodes))
    is_traced = is_stored or subject.model.proto.producer_name == "pytorch"
    for name in main.outputs if main.required_inputs or is_traced else ():
        value = analysis.value(main, name)
        if value and not value.from_data and subject.is_sound and not subject.influences[name]:
            cure = (
                "keep its computation in tensors: .numpy(), .item() and torch.tensor() end a trace"
            )
            message = f"the output `{name}` depends on no input"
            yield Finding(CONSTANT_OUTPUT, message, cure, main.producers.get(name, main), name)


CONSTANT_OUTPUT = Rule(
    __name__, WARNING, check=check, cure="the trace kept the result, and lost how it was computed"
)
