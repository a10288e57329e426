"""The three ways to write a model as text."""

from __future__ import annotations

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from onnxdoctor.model import onnx_api, sniff, wire
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.errors import DoctorError, UnreadableError
from onnxdoctor.support.text import decode

BINARY, ONNXTXT, TEXTPROTO, JSON = "binary", "ONNX text", "textproto", "JSON"

_BY_SUFFIX = {
    **dict.fromkeys((".onnxtxt", ".onnxtext"), ONNXTXT),
    **dict.fromkeys((".textproto", ".txtpb", ".prototxt", ".pbtxt"), TEXTPROTO),
    **dict.fromkeys((".json", ".onnxjson"), JSON),
}
_MAX_COMPLAINT = 200


def by_suffix(path: Path) -> str:
    return _BY_SUFFIX.get(path.suffix.lower(), BINARY)


def is_text(head: bytes) -> bool:
    """A binary model always has control characters, its field tags."""
    text = decode(head, "replace")
    return bool(head) and not re.search(r"[\x00-\x08\x0e-\x19]", text)


def parse(content: bytes, path: Path | None) -> tuple[pb.ModelProto, str]:
    try:
        text = io.StringIO(decode(content), newline=None).read()
    except UnicodeDecodeError as error:
        raise UnreadableError(
            f"the text is not valid {error.encoding.upper()}", "save it as UTF-8"
        ) from None
    form = _by_content(text) or (by_suffix(path) if path else BINARY)
    if form == BINARY:
        raise UnreadableError(
            f"not an ONNX model: the file is plain text, starting {text.strip()[:40]!r}",
            "if a download gave this, fetch the model again",
        )
    try:
        model = _parse(text, form)
    except (RecursionError, DecodeError):
        raise sniff.too_deep() from None
    except ValueError as error:
        complaint = " ".join(str(error).split("Available Fields")[0].split())[:_MAX_COMPLAINT]
        raise UnreadableError(
            f"not an ONNX model in {form} form: {complaint}",
            "correct the text there, or give the path of the model",
        ) from None
    if not model.HasField("graph"):
        raise UnreadableError(f"not an ONNX model: the {form} has no graph", "check the path")
    return model, form


def _by_content(text: str) -> str | None:
    start = re.sub(r"(?m)^\s*#.*$", "", text[: sniff.HEAD]).lstrip()
    if start.startswith("{"):
        return JSON
    if re.match(r"<\s*\w+\s*:", start):
        return ONNXTXT
    if (field := re.match(r"(\w+)\s*[:{]", start)) and hasattr(pb.ModelProto(), field[1]):
        return TEXTPROTO
    return ONNXTXT if re.search(r"\)\s*=>\s*\(", start) else None


def _parse(text: str, form: str) -> pb.ModelProto:
    if form == ONNXTXT:
        try:
            return onnx_api.parse_text(text)
        except ValueError as complaint:
            raise ValueError(_tidy(str(complaint))) from None
    from google.protobuf import json_format, text_format

    try:
        if form == JSON:
            model = json_format.Parse(text, pb.ModelProto(), max_recursion_depth=wire.MAX_DEPTH)
        else:
            model = text_format.Parse(text, pb.ModelProto())
    except (json_format.ParseError, text_format.ParseError, TypeError) as error:
        raise ValueError(error) from None
    return pb.ModelProto.FromString(model.SerializeToString())  # under the limit on nesting


def _tidy(complaint: str) -> str:
    """The position and the cause, without the parser's copy of the whole line."""
    place = re.search(r"line: (\d+) column: (\d+)", complaint)
    cause = complaint.strip().splitlines()[-1:]
    return f"line {place[1]}, column {place[2]}: {cause[0]}" if place else complaint


def render(model: pb.ModelProto, form: str) -> str:
    if form == ONNXTXT:
        return onnx_api.print_text(model) + "\n"
    from google.protobuf import json_format, text_format

    if form == JSON:
        return json_format.MessageToJson(model, preserving_proto_field_name=True) + "\n"
    return text_format.MessageToString(model)


def render_whole(model: pb.ModelProto, form: str) -> str:
    """As `render`, but refuses where reading the text back would not give the same model."""
    text = render(model, form)
    try:
        whole = _content(_parse(text, form)) == _content(model)
    except ValueError:
        whole = False
    if not whole:
        raise DoctorError(f"{form} cannot hold all of this model; write it to a .onnx file with -o")
    return text


def _content(message: Any) -> object:
    """What a message says: not how its tensors are stored, nor which empty fields are set."""
    if not hasattr(message, "ListFields"):
        single = isinstance(message, str | bytes | int | float)
        return repr(message) if single else [_content(item) for item in message]
    fields = {field.name: value for field, value in message.ListFields() if value != ""}
    if isinstance(message, pb.TensorProto) and message.data_location != pb.TensorProto.EXTERNAL:
        from onnx.numpy_helper import to_array

        with suppress(ValueError, TypeError, KeyError):  # faulty data is compared as it is stored
            data = to_array(message)
            fields = {name: value for name, value in fields.items() if not name.endswith("_data")}
            fields["data"] = message.string_data if data.dtype == object else data.tobytes()
    return {name: content for name, value in fields.items() if (content := _content(value))}
