"""Protobuf's wire format: just enough to leave large tensors on disk, and to put them back.

`strip` swaps the data of each large tensor for a short placeholder in `raw_data`, which says where
the data lies. The placeholder goes wherever the tensor is copied, and `restore` swaps it back.
"""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from onnxdoctor.model.blob import Extent
from onnxdoctor.model.onnx_api import pb

LARGE = 4096  # bytes
MAX_DEPTH = 100  # of nested messages: protobuf's own limit
DATA_FIELDS = {
    4: "float_data",
    5: "int32_data",
    7: "int64_data",
    9: "raw_data",
    10: "double_data",
    11: "uint64_data",
}

_RAW_DATA, _STRING_DATA = 9, 6
_LISTS = (7, 8, 9)  # of an attribute: floats, ints and strings, with a field for each entry
_BLOCK = 1 << 13  # bytes that are read at a time, to pass over short fields
_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_PACKED_WIDTH = {4: 4, 10: 8}
_NONCE = os.urandom(16)  # so that no file can hold a placeholder of its own
_PLACEHOLDER = struct.Struct("<16sBQQ")


class WireError(ValueError):
    """Not the plain wire format. Protobuf itself has the last word on such bytes."""


class OverrunError(WireError):
    """A field runs past the end of its message."""

    def __init__(self, end: int) -> None:
        self.end = end


class TooDeepError(WireError):
    pass


class Field(NamedTuple):
    number: int
    delimited: bool
    start: int
    payload: int
    end: int


class Placeholder(NamedTuple):
    number: int  # the field that held the data
    offset: int
    length: int
    file: bytes = b""  # where the data lies, if not in the model's own file

    def extent(self, blob: Extent) -> Extent:
        source = Path(os.fsdecode(self.file)) if self.file else blob.source
        return Extent(source, self.offset, self.length)


def placeholder(raw_data: bytes) -> Placeholder | None:
    if raw_data.startswith(_NONCE):
        number, offset, length = _PLACEHOLDER.unpack_from(raw_data)[1:]
        return Placeholder(number, offset, length, raw_data[_PLACEHOLDER.size :])
    return None


def pointing_to(file: Path, offset: int, length: int) -> bytes:
    """A placeholder for raw data in any file."""
    return _PLACEHOLDER.pack(_NONCE, _RAW_DATA, offset, length) + os.fsencode(file.absolute())


def fields(stream: BinaryIO, start: int, end: int, shortest: int = 0) -> Iterator[Field]:
    """Those whose payload is below `shortest` may be left out."""
    while start < end:
        if shortest:
            start += _short_fields(_read(stream, start, min(start + _BLOCK, end)), shortest)
            if start == end:
                return
        stream.seek(start)
        head = stream.read(20)
        try:
            tag, at = _varint(head, 0)
            kind = tag & 7
            if tag < 8 or kind not in (_VARINT, _FIXED64, _DELIMITED, _FIXED32):
                raise WireError
            if kind == _DELIMITED:
                length, at = _varint(head, at)
            elif kind == _VARINT:
                length = _varint(head, at)[1] - at
            else:
                length = 8 if kind == _FIXED64 else 4
        except IndexError:
            raise OverrunError(end + 1) from None
        stop = start + at + length
        if stop > end:
            raise OverrunError(stop)
        yield Field(tag >> 3, kind == _DELIMITED, start, start + at, stop)
        start = stop


def _short_fields(block: bytes, shortest: int) -> int:
    """How far the block starts with them. A graph has one for each node, so this loop is bare."""
    at, size = 0, len(block)
    while at + 2 < size and block[at] & 0x87 == _DELIMITED:
        length, payload = block[at + 1], at + 2
        if length > 0x7F:  # a third byte would make it too long anyway
            length, payload = length & 0x7F | block[payload] << 7, payload + 1
        if length >= shortest or length >> 14 or payload + length > size:
            break
        at = payload + length
    return at


def _varint(data: bytes, at: int) -> tuple[int, int]:
    if data[at] < 0x80:
        return data[at], at + 1
    value = 0
    for index in range(10):
        byte = data[at + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise WireError


def header(number: int, length: int) -> bytes:
    """The bytes that start a length-delimited field."""
    encoded = bytearray()
    for value in (number << 3 | _DELIMITED, length):
        while value > 0x7F:
            encoded.append(value & 0x7F | 0x80)
            value >>= 7
        encoded.append(value)
    return bytes(encoded)


def _read(stream: BinaryIO, start: int, end: int) -> bytes:
    stream.seek(start)
    return stream.read(end - start)


def _message_type(message: Any, field: Field) -> Any:
    described = message.fields_by_number.get(field.number) if field.delimited else None
    return described and described.message_type


def strip(blob: Extent, large: int = LARGE) -> bytes:
    """The serialised model without the data of its large tensors."""
    with blob.open() as stream:
        return b"".join(_strip(stream, 0, blob.length, pb.ModelProto.DESCRIPTOR, large, 0))


def _strip(
    stream: BinaryIO, start: int, end: int, message: Any, large: int, depth: int
) -> list[bytes]:
    if depth > MAX_DEPTH:
        raise TooDeepError
    if message is pb.TensorProto.DESCRIPTOR:
        return [_strip_tensor(stream, start, end, large)]
    pieces = []
    is_attribute = message is pb.AttributeProto.DESCRIPTOR
    for field in fields(stream, start, end, 0 if is_attribute else large):
        if is_attribute and field.number in _LISTS:
            break  # it holds no tensor, and may have millions of entries
        if field.end - field.payload >= large and (inner := _message_type(message, field)):
            body = _strip(stream, field.payload, field.end, inner, large, depth + 1)
            head = header(field.number, sum(map(len, body)))
            pieces += [_read(stream, start, field.start), head, *body]
            start = field.end
    return [*pieces, _read(stream, start, end)]


def _strip_tensor(stream: BinaryIO, start: int, end: int, large: int) -> bytes:
    data = None
    for field in fields(stream, start, end):
        if field.number == _STRING_DATA:
            return _read(stream, start, end)
        if field.number in DATA_FIELDS:
            if data is not None:  # data in several pieces stays as it is, for all to see
                return _read(stream, start, end)
            data = field
    length = data.end - data.payload if data else 0
    if (
        not data
        or not data.delimited
        or length < large
        or length % _PACKED_WIDTH.get(data.number, 1)
    ):
        return _read(stream, start, end)
    mark = _PLACEHOLDER.pack(_NONCE, data.number, data.payload, length)
    before, after = _read(stream, start, data.start), _read(stream, data.end, end)
    return before + header(_RAW_DATA, len(mark)) + mark + after


def restore(skeleton: bytes, blob: Extent) -> list[Extent]:
    """The whole model, as pieces to write in turn. `blob` is what was stripped."""
    stream = io.BytesIO(skeleton)

    def pieces(start: int, end: int, message: Any) -> list[Extent]:
        found: list[tuple[int, list[Extent]]] = []
        for field in fields(stream, start, end):
            number, body = field.number, None
            if skeleton.find(_NONCE, field.payload, field.end) >= 0:
                if inner := _message_type(message, field):
                    body = pieces(field.payload, field.end, inner)
                elif held := placeholder(skeleton[field.payload : field.end]):
                    number, body = held.number, [held.extent(blob)]
            if body is None:
                found.append((number, [Extent(skeleton, field.start, field.end - field.start)]))
            else:
                head = header(number, sum(piece.length for piece in body))
                found.append((number, [Extent.of(head), *body]))
        if message is pb.TensorProto.DESCRIPTOR:
            found.sort(key=lambda entry: entry[0])  # typed data goes back to its own place
        return [piece for _, parts in found for piece in parts]

    if _NONCE not in skeleton:
        return [Extent.of(skeleton)]
    return pieces(0, len(skeleton), pb.ModelProto.DESCRIPTOR)
