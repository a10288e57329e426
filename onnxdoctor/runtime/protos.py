"""Between values and protobuf. The onnx package is slow to import, so only odd types need it."""

from __future__ import annotations

from math import prod
from pathlib import Path

import numpy as np

from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.protos import from_type
from onnxdoctor.model import dtypes, tensors
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.values import Array, as_tensor, dtype_of, numpy_dtype
from onnxdoctor.symbolic import Dim, Kind, symbol
from onnxdoctor.valuetypes import MapType, OptionalType, SequenceType, TensorType, ValueType

MAPPED = 1 << 20  # bytes from which a weight is mapped, not read


def to_array(tensor: pb.TensorProto, model: Model | None = None) -> Array:
    """`model` is the one that stores it. Raises ValueError where the data is faulty."""
    dtype, shape = dtypes.BY_CODE.get(tensor.data_type), tuple(tensor.dims)
    if dtype is None or min(shape, default=0) < 0:
        raise ValueError("it has no valid element type and shape")
    extent = model and tensors.raw_extent(tensor, model)
    if extent and isinstance(extent.source, Path) and extent.length >= MAPPED and dtype.bits >= 8:
        kind = numpy_dtype(dtype.name)
        if extent.length == prod(shape) * kind.itemsize:
            return np.asarray(np.memmap(extent.source, kind, "r", extent.offset, shape))
    tensor = tensors.loaded(tensor, model) if model else tensor
    if tensor.data_location == pb.TensorProto.EXTERNAL:
        raise ValueError("its data is in another file")
    if dtype.bits >= 8 and (raw := tensor.raw_data):
        return np.frombuffer(raw, numpy_dtype(dtype.name)).reshape(shape)
    if dtype.name == "string":
        return as_tensor(np.array(tensor.string_data[:], object)).reshape(shape)
    if dtype.packing and dtype.name != "float16":
        return np.array(getattr(tensor, dtype.field)[:]).astype(dtype.name).reshape(shape)
    from onnx import numpy_helper

    return as_tensor(numpy_helper.to_array(tensor))


def from_array(array: Array, name: str = "") -> pb.TensorProto:
    dtype = dtypes.BY_NAME[dtype_of(array)]
    if dtype.bits >= 8:
        raw = array.tobytes()
        return pb.TensorProto(name=name, dims=array.shape, data_type=dtype.code, raw_data=raw)
    from onnx import numpy_helper

    return numpy_helper.from_array(array, name)


def declared_type(proto: pb.TypeProto) -> ValueType | None:
    def size(_axis: int, declared: int | str | None) -> Dim:
        if isinstance(declared, int):
            return declared
        return symbol(declared, Kind.NAMED) if declared else symbol("?", Kind.LOST)

    return public_type(from_type(proto, size))


def type_proto(described: ValueType | None) -> pb.TypeProto:
    proto = pb.TypeProto()
    match described:
        case TensorType(str(dtype), shape):
            proto.tensor_type.elem_type = dtypes.BY_NAME[dtype].code
            if shape is not None:
                proto.tensor_type.shape.SetInParent()
                for size in shape:
                    proto.tensor_type.shape.dim.add(
                        dim_value=size if isinstance(size, int) else None
                    )
        case SequenceType(elem):
            proto.sequence_type.elem_type.CopyFrom(type_proto(elem))
        case OptionalType(elem):
            proto.optional_type.elem_type.CopyFrom(type_proto(elem))
        case MapType(str(key), value):
            proto.map_type.key_type = dtypes.BY_NAME[key].code
            proto.map_type.value_type.CopyFrom(type_proto(value))
    return proto
