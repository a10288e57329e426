"""A sparse tensor's indices do not fit its values or its shape.

The values are a vector. The indices are int64, flat or one row of coordinates per value, within
the shape, and strictly ascending.

## Example

```textproto
ir_version: 10
opset_import { version: 21 }
graph {
  name: "g"
  sparse_initializer {
    dims: 4
    values { name: "w" data_type: 1 dims: 1 float_data: 1 }
    indices { data_type: 7 dims: 1 int64_data: 9 }
  }
}
```

## How to mend it

Sort the indices, drop the repeated ones, and check them against the dense shape.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import prod

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes, tensors
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.wording import plural


def check(subject: Subject) -> Iterator[Finding]:
    for holder, name, tensor in subject.whole_tensors:
        if isinstance(tensor, pb.SparseTensorProto) and (
            problem := _problem(tensor, subject.model)
        ):
            label = tensors.Stored(tensor.values, holder, name).label
            remedy = "give one ascending int64 index, within the shape, per value"
            message = f"the sparse tensor {label} {problem}"
            yield Finding(SPARSE_TENSOR, message, remedy, holder, name or None)


def _problem(sparse: pb.SparseTensorProto, model: Model) -> str | None:
    shape, indices = sparse.dims[:], sparse.indices
    if len(sparse.values.dims) != 1:
        return "does not have its values in a vector"
    if min(shape, default=0) < 1:
        return f"has the shape {shape}, where sizes must be positive"
    count = sparse.values.dims[0]
    if not sparse.HasField("indices"):
        return "has no indices" if count else None
    if indices.data_type != pb.TensorProto.INT64:
        return f"has indices of {dtypes.name_of(indices.data_type)}"
    if indices.dims[:] not in ([count], [count, len(shape)]):
        return f"has indices of shape {indices.dims[:]} for {plural(count, 'value')}"
    limits = [prod(shape)] if len(indices.dims) == 1 else shape
    rows = list(zip(*[iter(tensors.numbers(indices, model) or ())] * len(limits), strict=False))
    for row in rows:
        if not all(0 <= index < limit for index, limit in zip(row, limits, strict=True)):
            return f"has the index {list(row)}, outside its shape {shape}"
    return "has indices that do not ascend" if any(a >= b for a, b in pairwise(rows)) else None


SPARSE_TENSOR = Rule(__name__, ERROR, check=check)
