"""Nothing reads one of the model's inputs.

Callers must still feed it, and may believe that it has an effect. Tracing often turns such an
input into a constant.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x, float[3] mask) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Check the export. There is no fix, since removing an input breaks the callers that feed it.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    main = subject.model.main
    for name in main.inputs if subject.is_connected else ():
        if (
            name
            and name not in main.used
            and name not in main.stored
            and name not in subject.model.mentioned
        ):
            yield Finding(
                UNUSED_INPUT,
                f"nothing reads the input `{name}`",
                "remove it, or check the export",
                main,
                name,
            )


UNUSED_INPUT = Rule(__name__, WARNING, check=check)
