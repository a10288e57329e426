"""Reads and writes `.pb` data: a TensorProto, a SequenceProto, an OptionalProto or a MapProto."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from onnxdoctor.core.valuetypes import MapType, OptionalType, SequenceType, TensorType, ValueType
from onnxdoctor.model.arrays import as_tensor, from_array, to_array
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.values import MapValue, OptionalValue, SequenceValue, Value

_FIELDS = {TensorType: "tensor", SequenceType: "sequence", MapType: "map", OptionalType: "optional"}


def _message_class(field: str) -> Any:
    if field == "tensor":
        return pb.TensorProto
    import onnx  # imported late: it is slow, and only the rare other kinds need it

    return getattr(onnx, f"{field.title()}Proto")


def parse(content: bytes, wanted: ValueType | None) -> tuple[str, Value]:
    """Returns the name and the value in a `.pb` file.

    The file does not say which kind of message it holds, so each is tried, the `wanted` kind first.
    """
    for field in dict.fromkeys((_FIELDS.get(type(wanted), "tensor"), *_FIELDS.values())):
        with suppress(DecodeError, ValueError, TypeError):
            message = _message_class(field).FromString(content)
            size = message.ByteSize()
            message.DiscardUnknownFields()
            if content and message.ByteSize() == size:
                return message.name, _value(message, wanted)
    raise ValueError("it is not a whole TensorProto, SequenceProto, OptionalProto or MapProto")


def _value(message: Any, wanted: ValueType | None) -> Value:
    elem = wanted.elem if isinstance(wanted, SequenceType | OptionalType) else None
    match message.DESCRIPTOR.name:
        case "SequenceProto":
            items = (item for f in _FIELDS.values() for item in getattr(message, f"{f}_values"))
            return SequenceValue(elem, tuple(_value(item, elem) for item in items))
        case "OptionalProto":
            filled = [f"{f}_value" for f in _FIELDS.values() if message.HasField(f"{f}_value")]
            return OptionalValue(
                elem, _value(getattr(message, filled[0]), elem) if filled else None
            )
        case "MapProto":
            is_text = message.key_type == pb.TensorProto.STRING
            keys = (
                np.array(message.string_keys[:], object)
                if is_text
                else np.array(message.keys[:], np.int64)
            )
            values = np.array([to_array(item).reshape(()) for item in message.values.tensor_values])
            return MapValue(as_tensor(keys), as_tensor(values))
    return to_array(message)


def message_of(value: Value, name: str = "") -> Any:
    if isinstance(value, np.ndarray):
        return from_array(value, name)
    if isinstance(value, MapValue):
        values = message_of(
            SequenceValue(None, tuple(value.values[i, ...] for i in range(value.values.size)))
        )
        message = _message_class("map")(
            name=name, key_type=from_array(value.keys).data_type, values=values
        )
        if value.keys.dtype == object:
            message.string_keys.extend(key.encode() for key in value.keys)
        else:
            message.keys.extend(value.keys.tolist())
        return message
    is_sequence = isinstance(value, SequenceValue)
    message = _message_class("sequence" if is_sequence else "optional")(name=name)
    message.elem_type = getattr(message, _FIELDS.get(type(value.elem), "tensor").upper())
    for item in _items(value):
        inner = message_of(item)
        field = inner.DESCRIPTOR.name.removesuffix("Proto").lower()
        message.elem_type = getattr(message, field.upper())
        if is_sequence:
            getattr(message, f"{field}_values").append(inner)
        else:
            getattr(message, f"{field}_value").CopyFrom(inner)
    return message


def _items(value: SequenceValue | OptionalValue) -> Iterator[Value]:
    if isinstance(value, SequenceValue):
        yield from value.items
    elif value.item is not None:
        yield value.item


def loses_type(value: Value) -> bool:
    """Whether saving the value as `.pb` loses its element type.

    That happens to an empty sequence, optional or map, whose message has no field for the type.
    """
    if isinstance(value, SequenceValue | OptionalValue):
        items = list(_items(value))
        return not items or any(map(loses_type, items))
    return isinstance(value, MapValue) and not value.keys.size
