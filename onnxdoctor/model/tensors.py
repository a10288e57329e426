"""The tensors that a model stores. Their data is read only when it is asked for."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import NamedTuple, TypeAlias

from onnxdoctor.model import attributes, dtypes, external, wire
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb

TYPED_FIELDS = (*(f for f in wire.DATA_FIELDS.values() if f != "raw_data"), "string_data")

_TENSOR_FIELDS = {code: f for code, f in attributes.FIELDS.items() if f == "t" or "tensor" in f}
_FIXED_WIDTH = {"raw_data": 1, "float_data": 4, "double_data": 8}
_CONTINUATION_BYTES = bytes(range(0x80, 0x100))

Whole: TypeAlias = "tuple[Graph | Node, str, pb.TensorProto | pb.SparseTensorProto]"


class Stored(NamedTuple):
    """A tensor, and the place in the model that holds it."""

    proto: pb.TensorProto
    holder: Graph | Node
    name: str  # of the value that it becomes
    sparse: pb.SparseTensorProto | None = None  # that it is a part of

    @property
    def graph(self) -> Graph:
        return self.holder if isinstance(self.holder, Graph) else self.holder.graph

    @property
    def has_external_data(self) -> bool:
        """And a type and a shape that say how much."""
        tensor = self.proto
        if not external.is_external(tensor):
            return False
        valid = tensor.data_type in dtypes.BY_CODE and tensor.data_type != pb.TensorProto.STRING
        return valid and min(tensor.dims, default=0) >= 0

    @property
    def label(self) -> str:
        return f"`{self.name}`" if self.name else "a tensor"


def stored_tensors(model: Model) -> Iterator[Stored]:
    return parts_of(whole_tensors(model))


def parts_of(wholes: Iterable[Whole]) -> Iterator[Stored]:
    """A sparse tensor comes as its values and its indices, where it has them."""
    for holder, name, tensor in wholes:
        if isinstance(tensor, pb.TensorProto):
            yield Stored(tensor, holder, name)
        else:
            parts = [
                getattr(tensor, part) for part in ("values", "indices") if tensor.HasField(part)
            ]
            yield from (Stored(part, holder, name, tensor) for part in parts)


def whole_tensors(model: Model) -> Iterator[Whole]:
    for graph in model.graphs:
        yield from ((graph, name, tensor) for name, tensor in graph.initializers)
        for node in graph.nodes:
            for attribute in node.attributes:
                if field := _TENSOR_FIELDS.get(attribute.type):
                    name = node.outputs[0] if node.outputs else attribute.name
                    if field.endswith("s"):
                        yield from ((node, name, tensor) for tensor in getattr(attribute, field))
                    elif attribute.HasField(field):
                        yield node, name, getattr(attribute, field)


def element_count(tensor: pb.TensorProto) -> int:
    if tensor.HasField("segment"):
        return tensor.segment.end - tensor.segment.begin
    return prod(tensor.dims[:])


def is_weight(tensor: pb.TensorProto | pb.SparseTensorProto | None) -> bool:
    """Whether it may have been trained, unlike a shape, an index or a single number."""
    if not isinstance(tensor, pb.TensorProto):
        return tensor is not None
    is_index = dtypes.name_of(tensor.data_type) in ("int64", "bool")
    return not is_index and element_count(tensor) > 1


def needed_entries(tensor: pb.TensorProto, field: str = "raw_data") -> int:
    """How long `field` must be for the tensor's shape and type."""
    count, dtype = element_count(tensor), dtypes.BY_CODE[tensor.data_type]
    if field == "raw_data" or dtype.bits in (2, 4):
        return -(-count * dtype.bits // 8)
    return count * 2 if dtype.name.startswith("complex") else count


def held_entries(tensor: pb.TensorProto, model: Model) -> dict[str, int]:
    """The length of each data field that holds anything."""
    found, raw = {}, b""
    for described, content in tensor.ListFields():
        if (field := described.name) == "raw_data":
            raw = content
        elif field in TYPED_FIELDS:
            found[field] = len(content)
    if held := wire.placeholder(raw):
        field = wire.DATA_FIELDS[held.number]
        if field in _FIXED_WIDTH:
            found[field] = held.length // _FIXED_WIDTH[field]
        else:  # varints, which end at each byte below 0x80
            chunks = held.extent(model.origin.blob).chunks()
            found[field] = sum(len(chunk.translate(None, _CONTINUATION_BYTES)) for chunk in chunks)
    elif raw:
        found["raw_data"] = len(raw)
    return found


def raw_extent(tensor: pb.TensorProto, model: Model) -> Extent | None:
    """The data as little-endian bytes. None where it is stored otherwise, or cannot be reached."""
    if external.is_external(tensor):
        try:
            files = model.data_files
            return files.extent(tensor, needed_entries(tensor)) if files else None
        except external.ExternalDataError:
            return None
    raw = tensor.raw_data
    if held := wire.placeholder(raw):
        plain = wire.DATA_FIELDS[held.number] in _FIXED_WIDTH
        return held.extent(model.origin.blob) if plain else None
    return Extent.of(raw) if raw else None


def is_inline(tensor: pb.TensorProto) -> bool:
    return not (external.is_external(tensor) or wire.placeholder(tensor.raw_data))


def loaded(tensor: pb.TensorProto, model: Model) -> pb.TensorProto:
    """The tensor with its data in memory, as far as that can be reached."""
    if is_inline(tensor):
        return tensor
    held = wire.placeholder(tensor.raw_data)
    whole = pb.TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
    if held:
        data = held.extent(model.origin.blob).read()
        whole.MergeFromString(wire.header(held.number, held.length) + data)
    elif extent := raw_extent(tensor, model):
        whole.raw_data = extent.read()
    return whole


def numbers(tensor: pb.TensorProto, model: Model) -> Sequence[int | float] | None:
    """The elements, for the types that Python has. None also where the data is faulty."""
    dtype, dims = dtypes.BY_CODE.get(tensor.data_type), tensor.dims[:]
    if dtype is None or dtype.packing is None or (dims and min(dims) < 0):
        return None
    count = prod(dims)
    tensor = loaded(tensor, model)
    raw = tensor.raw_data
    if not raw and len(typed := getattr(tensor, dtype.field)[:]) == count:
        if dtype.name != "float16":
            return [int(bool(n)) for n in typed] if dtype.name == "bool" else list(typed)
        raw = struct.pack(f"<{count}H", *(bits & 0xFFFF for bits in typed))
    if len(raw) * 8 != count * dtype.bits:
        return None
    values = struct.unpack(f"<{count}{dtype.packing}", raw)
    return [int(flag) for flag in values] if dtype.name == "bool" else values


def make_tensor(
    dtype: str, shape: Sequence[int], values: Sequence[int | float], name: str = ""
) -> pb.TensorProto:
    """Raises struct.error or OverflowError for a value that the type cannot hold."""
    described = dtypes.BY_NAME[dtype]
    raw = struct.pack(f"<{len(values)}{described.packing}", *values)
    return pb.TensorProto(name=name, dims=shape, data_type=described.code, raw_data=raw)


def data_locations(model: Model) -> list[str]:
    """The files that its external data names, from the model's folder."""
    outside = (s.proto for s in stored_tensors(model) if external.is_external(s.proto))
    return sorted({external.entries(tensor).get("location", "") for tensor in outside})
