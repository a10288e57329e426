"""The model's metadata has a key twice.

Readers would disagree on its value, and onnx's checker refuses the model.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21], metadata_props: ["a" : "1", "a" : "2"]>
g (float[3] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Keep one entry; `onnx.helper.set_model_props` replaces them all.
"""

from collections import Counter
from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    for key, count in Counter(entry.key for entry in subject.model.proto.metadata_props).items():
        if count > 1:
            yield Finding(
                DUPLICATE_METADATA,
                f"the metadata key `{key}` appears {count} times",
                "keep one of them",
            )


DUPLICATE_METADATA = Rule(__name__, ERROR, check=check)
