"""A tensor's data does not match its shape and type.

There is too little or too much of it, it is in the wrong field or in several, or the shape or the
type is itself invalid. Of large tensors only lengths are measured, so weights are not read. In a
small float6 tensor, the bits that belong to no element must also be 0.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) <float[3] w = {1, 2}> {
  y = Mul (x, w)
}
```

## How to mend it

Build the tensor with `onnx.numpy_helper.from_array`. Data that is twice as long as it should be
is usually float64 or int64 marked as the 32-bit type.
"""

from collections.abc import Iterator
from math import prod

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes, external, tensors
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.wording import plural, quoted

REMEDY = "build it again with `onnx.numpy_helper.from_array`"


def check(subject: Subject) -> Iterator[Finding]:
    for stored in subject.tensors:
        if problem := _problem(stored.proto, subject.model):
            yield Finding(
                TENSOR_DATA, f"{stored.label} {problem}", REMEDY, stored.holder, stored.name or None
            )


def _problem(tensor: pb.TensorProto, model: Model) -> str | None:
    dtype, dims = dtypes.BY_CODE.get(tensor.data_type), tensor.dims[:]
    if dtype is None:
        return f"has the element type {tensor.data_type}, which does not exist"
    if dims and min(dims) < 0:
        return f"has a negative size in its shape {dims}"
    segment = tensor.segment if tensor.HasField("segment") else None
    if segment and not 0 <= segment.begin <= segment.end <= prod(dims):
        return "has a segment that lies outside it"
    held = tensors.held_entries(tensor, model)
    if external.is_external(tensor):
        if dtype.name == "string":
            return "holds strings, which cannot be stored externally"
        return f"is stored externally, but also has {quoted(held)}" if held else None
    if len(held) > 1:
        return f"has data in {quoted(held)} at once"
    if not held:
        count = tensors.element_count(tensor)
        return (
            f"has no data for the {plural(count, 'element')} of {dtype.name}{dims}"
            if count
            else None
        )
    ((field, length),) = held.items()
    if field not in ("raw_data", dtype.field):
        return f"is {dtype.name}, which belongs in `{dtype.field}` and not in `{field}`"
    needed = tensors.needed_entries(tensor, field)
    if length != needed and (dtype.name, field) != ("string", "raw_data"):  # that has its own rule
        unit = "byte" if field == "raw_data" else "value"
        return f"has {plural(length, unit)} in `{field}`, but {dtype.name}{dims} takes {needed:,}"
    if dtype.bits == 6 and tensors.is_inline(tensor) and _has_stray_bits(tensor):
        return f"has bits set in `{field}` beyond the six of each element"
    return None


def _has_stray_bits(tensor: pb.TensorProto) -> bool:
    if not tensor.raw_data:
        return any(entry >> 6 for entry in tensor.int32_data)
    used = tensors.element_count(tensor) * 6 % 8  # of the last byte
    return bool(used and tensor.raw_data[-1] >> used)


TENSOR_DATA = Rule(__name__, ERROR, check=check, with_infer=True)
