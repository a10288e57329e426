"""Facts from the protobuf's types and tensors, and back."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import prod

from onnxdoctor.inference.facts import (
    ANY_SIZE,
    UNKNOWN,
    Fact,
    Map,
    Maybe,
    Seq,
    Sparse,
    Tensor,
    Unknown,
    is_small,
)
from onnxdoctor.model import dtypes, tensors
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import declared_as, size_of
from onnxdoctor.symbolic import Dim

MAX_FLOATS = 32  # scales and the like; anything longer is a weight
MAX_INDICES = 1 << 16  # of an index tensor whose range is worth reading
INT64_MAX = 2**63 - 1

Resolver = Callable[[int, "int | str | None"], Dim]  # (axis, what is declared) to a size


def numbers_only(_axis: int, declared: int | str | None) -> Dim:
    return declared if isinstance(declared, int) else ANY_SIZE


def from_type(proto: pb.TypeProto, resolve: Resolver = numbers_only) -> Fact:
    match proto.WhichOneof("value"):
        case "tensor_type" | "sparse_tensor_type" as kind:
            inner = getattr(proto, kind)
            shape = None
            if inner.HasField("shape"):
                shape = tuple(resolve(i, size_of(dim)) for i, dim in enumerate(inner.shape.dim[:]))
            make = Tensor if kind == "tensor_type" else Sparse
            return make(dtypes.name_of(inner.elem_type), shape)
        case "sequence_type":
            # One name need not mean one size across the items of a sequence.
            return Seq(from_type(proto.sequence_type.elem_type))
        case "optional_type":
            return Maybe(from_type(proto.optional_type.elem_type, resolve))
        case "map_type":
            key = dtypes.name_of(proto.map_type.key_type)
            return Map(key, from_type(proto.map_type.value_type))
        case "opaque_type":
            return Unknown(opaque=True)
    return UNKNOWN


@lru_cache(maxsize=1 << 10)
def from_declared(serialised: bytes) -> Fact:
    """What a declared type says without its labels."""
    proto, codes, sizes = declared_as(serialised)
    if not proto.tensor_type.HasField("shape"):
        return from_type(proto)
    shape = [size if isinstance(size, int) and size >= 0 else ANY_SIZE for size in sizes]
    return Tensor(dtypes.name_of(codes[0]), tuple(shape))


def to_type(fact: Fact, label: Callable[[Dim], str | None] = lambda _: None) -> pb.TypeProto:
    """Empty where the element type is unknown, since onnx has no way to say only a shape."""
    proto = pb.TypeProto()
    if isinstance(fact, Tensor | Sparse) and fact.dtype:
        inner = proto.tensor_type if isinstance(fact, Tensor) else proto.sparse_tensor_type
        inner.elem_type = dtypes.BY_NAME[fact.dtype].code
        if fact.shape is not None:
            inner.shape.SetInParent()
            for dim in fact.shape:
                if isinstance(dim, int):
                    inner.shape.dim.add(dim_value=dim if 0 <= dim <= INT64_MAX else None)
                else:
                    inner.shape.dim.add(dim_param=label(dim))
    elif isinstance(fact, Seq | Maybe) and (elem := to_type(fact.elem, label)).ByteSize():
        holder = proto.sequence_type if isinstance(fact, Seq) else proto.optional_type
        holder.elem_type.CopyFrom(elem)
    elif isinstance(fact, Map) and fact.key and (value := to_type(fact.value, label)).ByteSize():
        proto.map_type.key_type = dtypes.BY_NAME[fact.key].code
        proto.map_type.value_type.CopyFrom(value)
    return proto


def is_followed(proto: pb.TensorProto) -> bool:
    """Whether `from_tensor` may read its elements."""
    is_float = dtypes.name_of(proto.data_type) in dtypes.FLOATS
    return prod(proto.dims) <= (MAX_FLOATS if is_float else MAX_INDICES)


def from_tensor(proto: pb.TensorProto | pb.SparseTensorProto, model: Model) -> Tensor | Sparse:
    sizes = proto.dims[:]
    shape = tuple(sizes) if not sizes or min(sizes) >= 0 else None
    if isinstance(proto, pb.SparseTensorProto):
        return Sparse(dtypes.name_of(proto.values.data_type), shape)
    dtype = dtypes.name_of(proto.data_type)
    count = prod(sizes)
    if is_small(shape) and (dtype not in dtypes.FLOATS or count <= MAX_FLOATS):
        values = tensors.numbers(proto, model)
        return Tensor(dtype, shape, None if values is None else tuple(values))
    if dtype == "int64" and count <= MAX_INDICES and (values := tensors.numbers(proto, model)):
        return Tensor(dtype, shape, span=(int(min(values)), int(max(values))))
    return Tensor(dtype, shape)
