"""Stored tensors, compared by content wherever and however they are stored."""

from __future__ import annotations

import struct
from math import isfinite, prod
from typing import NamedTuple

from onnxdoctor.diff.results import Drift
from onnxdoctor.model import constants, dtypes, external, tensors
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.wording import plural

SAMPLE = 256  # bytes read at the start, the middle and the end, to tell weights apart
BLOCK = 1 << 18  # bytes compared at a time: two of these stay in the processor's cache
MAX_SPELLED = 6  # elements of a tensor that is shown by its values


class Weight:
    __slots__ = ("digest", "dtype", "indices", "model", "sample", "shape", "tensor")

    def __init__(self, proto: pb.TensorProto | pb.SparseTensorProto, model: Model) -> None:
        self.model = model
        self.shape = tuple(proto.dims[:])
        self.indices: Weight | None = None
        if isinstance(proto, pb.SparseTensorProto):
            self.indices, proto = Weight(proto.indices, model), proto.values
        self.tensor = proto
        self.dtype = dtypes.name_of(proto.data_type) or f"type {proto.data_type}"
        self.sample = self._sampled()
        self.digest = hash(self.key)

    @staticmethod
    def of_constant(node: Node) -> Weight | None:
        tensor = constants.held_by(node)
        return None if tensor is None else Weight(tensor, node.graph.model)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def type(self) -> str:
        text = f"{self.dtype}[{', '.join(map(str, self.shape))}]"
        return f"sparse<{text}>" if self.indices else text

    def content(self) -> Extent | None:
        """Gives the elements as little-endian bytes, or None if external data cannot be read."""
        tensor = self.tensor
        if external.is_external(tensor):
            known = tensor.data_type in dtypes.BY_CODE and min(tensor.dims, default=0) >= 0
            return tensors.raw_extent(tensor, self.model) if known else None
        return tensors.raw_extent(tensor, self.model) or Extent.of(_packed(tensor, self.model))

    def _sampled(self) -> bytes | None:
        content = self.content()
        if content and isinstance(content.source, bytes) and len(content.source) <= 3 * SAMPLE:
            return content.source[content.offset : content.offset + content.length]
        if content is None or content.length <= 3 * SAMPLE:
            return content and content.read()
        with content.open() as stream:
            found = str(content.length).encode()
            for start in (0, content.length // 2, content.length - SAMPLE):
                stream.seek(content.offset + start)
                found += stream.read(SAMPLE)
        return found

    @property
    def key(self) -> tuple[object, ...]:
        """A cheap key, from the type and a sample of the data. Unequal weights rarely share one."""
        return (self.dtype, self.shape, self.sample, self.indices and self.indices.key)

    @property
    def is_readable(self) -> bool:
        return self.sample is not None and (self.indices is None or self.indices.is_readable)

    @property
    def trouble(self) -> str:
        """The reason why the weight's external data cannot be read."""
        if self.model.data_files is None:
            return "a model from a stream has no folder for its external data"
        try:
            self.model.data_files.file(external.entries(self.tensor).get("location", ""))
        except external.ExternalDataError as error:
            return error.cause
        return "the external data does not fit the tensor"

    def equals(self, other: Weight) -> bool:
        """Whether two weights are equal. If either is unreadable, only their types are compared."""
        if not (self.is_readable and other.is_readable):
            return self.type == other.type
        if self.digest != other.digest or self.key != other.key:
            return False
        if self.indices and other.indices and not self.indices.equals(other.indices):
            return False
        if len(self.sample or b"") <= 3 * SAMPLE:
            return True
        ours, theirs = self.content(), other.content()
        assert ours and theirs
        return _same_bytes(ours, theirs)

    def spelled(self) -> str | None:
        """Gives the weight's values as text, or None if they are too many or cannot be read."""
        if self.indices or not 0 <= self.size <= MAX_SPELLED:
            return None
        values = tensors.numbers(self.tensor, self.model)
        if values is None:
            return None
        words = [number(value, self.dtype) for value in values]
        return f"[{', '.join(words)}]" if self.shape else words[0]


def number(value: float, dtype: str = "float32") -> str:
    """Formats a number with just enough digits to tell it from its neighbours in its type."""
    if isinstance(value, int) or dtype == "float64":
        return repr(value)
    spellings = (f"{value:.{digits}g}" for digits in range(6, 10))
    single = struct.Struct("f").pack
    return next((text for text in spellings if single(float(text)) == single(value)), repr(value))


def _packed(tensor: pb.TensorProto, model: Model) -> bytes:
    """Encodes the data of a tensor's typed fields, such as `float_data`, as `raw_data` would."""
    tensor = tensors.loaded(tensor, model)
    dtype = dtypes.BY_CODE.get(tensor.data_type)
    if dtype is None or dtype.field == "string_data":
        return repr([getattr(tensor, field)[:] for field in tensors.TYPED_FIELDS]).encode()
    entries = getattr(tensor, dtype.field)[:]
    if dtype.field in ("float_data", "double_data"):
        return struct.pack(f"<{len(entries)}{dtype.field[0]}", *entries)
    if dtype.bits == 6:
        bits = "".join(f"{entry & 63:06b}" for entry in reversed(entries))
        return int(bits or "0", 2).to_bytes(-(-len(bits) // 8), "little")
    width = max(dtype.bits, 8)  # an entry holds a bit pattern, or a byte of packed elements
    code = {8: "B", 16: "H", 32: "I", 64: "Q"}[width]
    return struct.pack(f"<{len(entries)}{code}", *[entry % (1 << width) for entry in entries])


def _same_bytes(a: Extent, b: Extent) -> bool:
    if a == b:
        return True
    with a.open() as ours, b.open() as theirs:
        sizes = (min(BLOCK, a.length - start) for start in range(0, a.length, BLOCK))
        return all(ours.read(size) == theirs.read(size) for size in sizes)


class Difference(NamedTuple):
    message: str
    pattern: str
    drift: Drift | None = None


def difference(a: Weight, b: Weight) -> Difference:
    """Describes how two unequal weights differ."""
    retyped = f"{a.dtype} -> {b.dtype}" if a.dtype != b.dtype else ""
    pattern = retyped or "values changed"
    # Integers that replace floats are quantised values, so their distance would mean nothing.
    is_integer = {a.dtype, b.dtype} <= dtypes.INTEGER_RANGE.keys()
    numeric = not retyped or is_integer or {a.dtype, b.dtype} <= dtypes.FLOATS
    found = None
    if a.shape == b.shape and numeric and not (a.indices or b.indices):
        from onnxdoctor.diff.drift import measure  # imported late: it loads numpy
        from onnxdoctor.model.arrays import stored_chunks

        found = measure(stored_chunks(a.tensor, a.model), stored_chunks(b.tensor, b.model), a.shape)
    if not retyped and (old := a.spelled()) != (new := b.spelled()) and old and new:
        return Difference(f"{old} -> {new}", pattern, found and found.drift)
    if retyped and is_integer and found and found.drift.changed:
        bits = dtypes.BY_NAME[b.dtype].bits
        if found.old % (1 << bits) == found.new % (1 << bits):
            low, high = dtypes.INTEGER_RANGE[b.dtype]
            limit = high if found.old > 0 else low
            told = f"{found.old} wrapped round to {found.new}: clamp it to {limit}"
            return Difference(f"{retyped}; {told}", f"{retyped}, and wrapped round", found.drift)
        pattern = f"{retyped}, and values changed"
    if found is not None and (found.drift.changed or not is_integer):
        told = _describe_drift(found.drift, _element(found.old, a), _element(found.new, b))
        return Difference("; ".join(filter(None, (retyped, told))), pattern, found.drift)
    if a.type != b.type:
        return Difference(f"{a.type} -> {b.type}", retyped or "shape changed")
    return Difference(f"the data of this {a.type} differs", pattern)


def _describe_drift(drift: Drift, old: str, new: str) -> str:
    if not drift.changed:
        return "the values are equal, and only their bits differ"
    amount = f"{drift.changed:,} of {plural(drift.elements, 'element')} changed"
    size = f"by {'up to ' if drift.changed > 1 else ''}{drift.largest:.3g} "
    where = f"at {list(drift.position)} ({old} -> {new})"
    return f"{amount}, {size if isfinite(drift.largest) else ''}{where}"


def _element(value: object, weight: Weight) -> str:
    return number(value, weight.dtype) if isinstance(value, float) else repr(value)[:40]
