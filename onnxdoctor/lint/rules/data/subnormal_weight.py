"""Most of a weight's elements are subnormal. Checked only with `--weights`.

Weight decay can leave a pruned layer with numbers below 1.2e-38. They change no result, but Intel
processors compute with them many times slower.

## Example

```textproto --weights
ir_version: 10 opset_import { version: 21 }
graph {
  name: "g"
  node { op_type: "Neg" input: "w" output: "y" }
  initializer { name: "w" data_type: 1 dims: 2 float_data: [1e-40, 3e-41] }
  output { name: "y" type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } } }
}
```

## How to mend it

Set them to 0 before the export, or give onnxruntime `session.set_denormal_as_zero`.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.onnx_api import pb


def check(subject: Subject) -> Iterator[Finding]:
    from onnxdoctor.model.statistics import is_mostly_subnormal  # it needs numpy

    for stored in subject.tensors:
        is_single = stored.proto.data_type == pb.TensorProto.FLOAT
        if is_single and is_mostly_subnormal(stored.proto, subject.model):
            message = (
                f"most elements of {stored.label} are subnormal, which is slow on Intel processors"
            )
            cure = "set them to 0, or give onnxruntime `session.set_denormal_as_zero`"
            yield Finding(SUBNORMAL_WEIGHT, message, cure, stored.holder, stored.name or None)


SUBNORMAL_WEIGHT = Rule(__name__, WARNING, check=check, needs="weights")
