"""From a path, bytes or a ModelProto to an indexed model."""

from __future__ import annotations

import os
from pathlib import Path
from stat import S_ISREG
from typing import TypeAlias

from google.protobuf.message import DecodeError

from onnxdoctor.model import sniff, strings, text_formats, wire
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.graph import Model, ModelFile
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.errors import DoctorError, UnreadableError
from onnxdoctor.support.files import version_of

Source: TypeAlias = "str | os.PathLike[str] | bytes | pb.ModelProto"

SMALL_FILE = 1 << 18  # parsed whole: walking it would cost more than it saves
HEAD = 512  # bytes that tell the form of a file


def read(source: Source) -> Model:
    """Raises UnreadableError for content that is no model, and DoctorError for a missing path."""
    if isinstance(source, pb.ModelProto):
        return _from_proto(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_blob(Extent.of(bytes(source)), None)
    path = Path(source)
    if not os.path.lexists(path):
        raise DoctorError(f"`{path}` does not exist")
    if not path.exists():
        raise UnreadableError(
            f"the link leads to `{path.readlink()}`, which does not exist",
            "fetch the file that it points to, or remove the link",
        )
    try:
        status = path.stat()
        is_file = S_ISREG(status.st_mode)  # a pipe can be read only once
        blob = Extent(path, 0, status.st_size) if is_file else Extent.of(path.read_bytes())
        model = _from_blob(blob, path)
        model.origin = model.origin._replace(version=version_of(status))
        model.is_as_stored = is_file
        return model
    except OSError as error:
        raise UnreadableError(
            f"the file cannot be read: {error.strerror or error}",
            "check the path and its permissions",
        ) from None


def _from_proto(proto: pb.ModelProto) -> Model:
    if not proto.HasField("graph"):
        raise UnreadableError("the model has no graph", "build it with `onnx.helper.make_model`")
    own = pb.ModelProto()  # the caller's stays as it is
    own.CopyFrom(proto)
    return Model(own, ModelFile(Extent.of(b""), invalid_strings=tuple(strings.escape_invalid(own))))


def _from_blob(blob: Extent, path: Path | None) -> Model:
    content = blob.read() if blob.length <= SMALL_FILE else None
    head = blob.head(HEAD) if content is None else content[:HEAD]
    if text_formats.is_text(head):
        if impostor := sniff.by_signature(head):
            raise impostor
        proto, form = text_formats.parse(blob.read(), path)
        return Model(proto, ModelFile(blob, path, form, tuple(strings.escape_invalid(proto))))
    try:
        skeleton = _skeleton(blob) if content is None else content
        is_utf8 = strings.are_valid(skeleton)
        proto = pb.ModelProto.FromString(skeleton)
        del skeleton  # before the index is built
    except (DecodeError, wire.WireError):
        raise sniff.explain(blob) from None
    if not proto.HasField("graph"):
        raise sniff.explain(blob)
    invalid = () if is_utf8 else tuple(strings.escape_invalid(proto))
    return Model(proto, ModelFile(blob, path, text_formats.BINARY, invalid), editable=False)


def _skeleton(blob: Extent) -> bytes:
    try:
        return wire.strip(blob)
    except (wire.OverrunError, wire.TooDeepError):
        raise
    except wire.WireError:
        if blob.length > sniff.MAX_PROBED:
            raise
        return blob.read()  # protobuf accepts more than the walk does, such as groups
