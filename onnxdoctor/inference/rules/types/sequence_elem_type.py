"""A sequence meets a tensor of another element type.

A sequence has one element type from the moment it is made, and SequenceEmpty makes float32 unless
its `dtype` says otherwise. The clash often shows far away, in a Loop, a branch or a function, so
the diagnostic traces the sequence back.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (double[4] row) => (int64 count) {
  [init] empty = SequenceEmpty ()
  [append] rows = SequenceInsert (empty, row)
  count = SequenceLength (rows)
}
```

## How to mend it

Set `dtype` on the SequenceEmpty, or Cast the tensor. The fix sets `dtype`; it is unsafe because
the Cast may be what was meant.
"""

from collections.abc import Sequence

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.remove import remove_attribute


def fix(_model: Model, findings: Sequence[Finding]) -> None:
    for creator, dtype in dict(finding.detail for finding in findings).items():
        remove_attribute(creator, "dtype")
        creator.proto.attribute.add(
            name="dtype", type=pb.AttributeProto.INT, i=dtypes.BY_NAME[dtype].code
        )


SEQUENCE_ELEM_TYPE = Rule(__name__, ERROR, fix=fix, safe=False, at_load=True)
