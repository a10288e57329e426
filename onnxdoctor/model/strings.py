"""Finds names that are not UTF-8. Protobuf lets them through, and hands them over as bytes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from onnxdoctor.model.onnx_api import pb


@cache
def _strict_model() -> Any:
    """ModelProto as proto3, whose parser checks every string far faster than a walk could.

    No field is repeated, so each entry takes the place of the last, and nothing piles up.
    """
    file = descriptor_pb2.FileDescriptorProto.FromString(
        pb.ModelProto.DESCRIPTOR.file.serialized_pb
    )
    file.syntax = "proto3"
    messages = list(file.message_type)
    for message in messages:
        messages += message.nested_type
        for field in message.field:
            field.label = field.LABEL_OPTIONAL
            field.ClearField("options")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("onnx.ModelProto"))


def are_valid(serialised: bytes) -> bool:
    try:
        _strict_model().FromString(serialised)
    except DecodeError:
        return False
    return True


def escape_invalid(message: Any) -> Iterator[str]:
    """Respell each invalid string in place with backslash escapes, and yield it."""
    for field, content in message.ListFields():
        single = isinstance(content, str | bytes) or hasattr(content, "ListFields")
        if field.type == field.TYPE_MESSAGE:
            for inner in [content] if single else content:
                yield from escape_invalid(inner)
        elif field.type == field.TYPE_STRING:
            for index, value in enumerate([content] if single else list(content)):
                if isinstance(value, bytes):
                    text = value.decode(errors="backslashreplace")
                    if single:
                        setattr(message, field.name, text)
                    else:
                        content[index] = text
                    yield text
