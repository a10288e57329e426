"""A model as ONNX text, without its weights."""

from __future__ import annotations

import re
import struct
from math import prod

from google.protobuf.message import Message

from onnxdoctor.model import tensors, text_formats
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.text import printable

MAX_SHOWN = 16  # elements of a tensor
# onnx prints a float16 as the integer that has its bits. The groups: type and name, and elements.
_HALVES = re.compile(r'\b(float16(?:\[[\d,]*\])? (?:\w+|"(?:[^"\\]|\\.)*")?[ =]*)\{([\d,]+)\}')


def outline(model: Model) -> str:
    """For reading, not for parsing: one line for each node, initializer and annotation."""
    proto = pb.ModelProto()
    proto.CopyFrom(model.proto)
    for stored in tensors.stored_tensors(Model(proto, model.origin)):
        tensor = stored.proto
        if prod(tensor.dims) > MAX_SHOWN or tensors.numbers(tensor, model) is None:
            for field in ("raw_data", *tensors.TYPED_FIELDS):
                tensor.ClearField(field)
    _make_printable(proto)
    text = text_formats.render(proto, text_formats.ONNXTXT)
    return re.sub(r"(?m)^ +<.*>$", _one_per_line, text)


def _make_printable(message: Message) -> None:
    """onnx prints a line break in a name as it is, and a line could then be a command to CI."""

    def shown(text: str | bytes) -> str | bytes:
        return (
            printable(text)
            if isinstance(text, str)
            else printable(text.decode(errors="replace")).encode()
        )

    for field, value in message.ListFields():
        is_one = isinstance(value, Message | str | bytes)
        if field.type == field.TYPE_MESSAGE:
            for part in [value] if is_one else value:
                _make_printable(part)
        elif field.type in (field.TYPE_STRING, field.TYPE_BYTES) and field.name != "raw_data":
            if is_one:
                setattr(message, field.name, shown(value))
            else:
                value[:] = map(shown, [*value])


def with_float16_numbers(text: str) -> str:
    """Not for a text that may be pasted into onnx's parser, which would take them for bits."""
    return _HALVES.sub(_as_numbers, text)


def _as_numbers(tensor: re.Match[str]) -> str:
    halves = (struct.pack("<H", int(bits) & 0xFFFF) for bits in tensor[2].split(","))
    numbers = (f"{struct.unpack('<e', half)[0]:g}" for half in halves)
    return f"{tensor[1]}{{{','.join(numbers)}}}"


def _one_per_line(declarations: re.Match[str]) -> str:
    return re.sub(
        r", (?=(?:[a-z]+\d*\w*(?:\[[^\]]*\])? [\w\"]|(?:seq|map|optional)\())",
        ",\n    ",
        declarations[0],
    )
