"""Types to and from protobuf."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from onnxdoctor.core.valuetypes import (
    MapType,
    OptionalType,
    SequenceType,
    Size,
    TensorType,
    ValueType,
)
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Graph
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.errors import DoctorError


def size_of(dim: pb.TensorShapeProto.Dimension) -> Size:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    return dim.dim_param or None


def from_proto(proto: pb.TypeProto) -> ValueType | None:
    match proto.WhichOneof("value"):
        case "tensor_type" | "sparse_tensor_type" as kind:
            inner = getattr(proto, kind)
            sizes = tuple(map(size_of, inner.shape.dim))
            shape = sizes if inner.HasField("shape") else None
            return TensorType(dtypes.name_of(inner.elem_type), shape, kind != "tensor_type")
        case "sequence_type":
            return SequenceType(from_proto(proto.sequence_type.elem_type))
        case "optional_type":
            return OptionalType(from_proto(proto.optional_type.elem_type))
        case "map_type":
            key, value = proto.map_type.key_type, proto.map_type.value_type
            return MapType(dtypes.name_of(key), from_proto(value))
    return None


def to_proto(described: ValueType | None) -> pb.TypeProto:
    proto = pb.TypeProto()
    match described:
        case TensorType(dtype, shape, sparse):
            inner = proto.sparse_tensor_type if sparse else proto.tensor_type
            inner.elem_type = _code(dtype)
            if shape is not None:
                inner.shape.SetInParent()
            for size in shape or ():
                if isinstance(size, str):
                    inner.shape.dim.add(dim_param=size)
                else:
                    inner.shape.dim.add(dim_value=size)
        case SequenceType(elem):
            proto.sequence_type.elem_type.CopyFrom(to_proto(elem))
        case OptionalType(elem):
            proto.optional_type.elem_type.CopyFrom(to_proto(elem))
        case MapType(key, value):
            proto.map_type.key_type = _code(key)
            proto.map_type.value_type.CopyFrom(to_proto(value))
    return proto


def _code(dtype: str | None) -> int:
    if dtype is not None and dtype not in dtypes.BY_NAME:
        raise DoctorError(f"`{dtype}` is not an element type; they are named as in numpy")
    return dtypes.BY_NAME[dtype].code if dtype else 0


def declared_types(graph: Graph, role: str) -> dict[str, ValueType | None]:
    """Of its inputs or its outputs."""
    return {info.name: from_proto(info.type) for _, info in graph.declared(role)}


class Declared(NamedTuple):
    """A declared type as it is stored, right or wrong."""

    proto: pb.TypeProto
    codes: list[int]  # of the element types that it mentions
    sizes: list[int | str]  # of its tensor; "" where nothing is said


@lru_cache(maxsize=1 << 10)
def declared_as(serialised: bytes) -> Declared:
    """Exporters repeat a few types thousands of times, and several checks read each."""
    proto = inner = pb.TypeProto.FromString(serialised)
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, kind).elem_type
    dims = inner.tensor_type.shape.dim[:]
    sizes = [d.dim_param or (d.dim_value if d.HasField("dim_value") else "") for d in dims]
    return Declared(proto, element_codes(proto), sizes)


def element_codes(proto: pb.TypeProto) -> list[int]:
    """The element types that a type mentions, as they are stored."""
    match proto.WhichOneof("value"):
        case "tensor_type" | "sparse_tensor_type" as kind:
            return [getattr(proto, kind).elem_type]
        case "sequence_type" | "optional_type" as kind:
            return element_codes(getattr(proto, kind).elem_type)
        case "map_type":
            return [proto.map_type.key_type, *element_codes(proto.map_type.value_type)]
    return []
