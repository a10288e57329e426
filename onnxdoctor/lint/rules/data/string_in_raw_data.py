"""A string tensor is stored in `raw_data`.

Raw bytes cannot say where one string ends, so strings must be in `string_data`. `make_tensor(...,
raw=True)` and `tobytes()` cause this.

## Example

```textproto
ir_version: 10
opset_import { version: 21 }
graph {
  name: "g"
  initializer { name: "words" data_type: 8 dims: 2 raw_data: "yesno" }
  output { name: "words" type { tensor_type { elem_type: 8 shape { dim {} } } } }
}
```

## How to mend it

Put one entry per string into `string_data`, as `onnx.numpy_helper.from_array` does.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.onnx_api import pb


def check(subject: Subject) -> Iterator[Finding]:
    for stored in subject.tensors:
        tensor = stored.proto
        if tensor.data_type == pb.TensorProto.STRING and tensor.raw_data and not tensor.string_data:
            yield Finding(
                STRING_IN_RAW_DATA,
                f"the strings of {stored.label} are stored in `raw_data`",
                "store one entry per string in `string_data`",
                stored.holder,
                stored.name or None,
            )


STRING_IN_RAW_DATA = Rule(__name__, ERROR, check=check, with_infer=True)
