"""Finds a tensor's external data, and never looks outside the model's folder."""

from __future__ import annotations

import os
from pathlib import Path, PureWindowsPath

from onnxdoctor.model.blob import Extent
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.sniff import LFS_POINTER
from onnxdoctor.support.wording import plural

MAX_POINTER = 1024  # bytes in a Git LFS pointer

_EXTERNAL = pb.TensorProto.EXTERNAL  # protobuf is slow to look it up


class ExternalDataError(Exception):
    """`shared` marks a fault of the file, which every tensor in it has in common."""

    def __init__(self, cause: str, cure: str, *, shared: bool = True) -> None:
        super().__init__(cause)
        self.cause, self.cure, self.shared = cause, cure, shared


def is_external(tensor: pb.TensorProto) -> bool:
    return tensor.data_location == _EXTERNAL


def entries(tensor: pb.TensorProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def is_operand(tensor: pb.TensorProto) -> bool:
    """Whether a runtime's shape inference may need it. That reads no external data."""
    return tensor.data_type in (tensor.INT32, tensor.INT64) and len(tensor.dims) <= 1


def read_as_operands(model: pb.ModelProto) -> set[str]:
    """The names of the tensors of other types that it may need: OneHot's indices."""
    holders: list[pb.GraphProto | pb.FunctionProto] = [model.graph, *model.functions]
    names: set[str] = set()
    for node in (node for holder in holders for node in holder.node):
        holders += (attribute.g for attribute in node.attribute if attribute.HasField("g"))
        names.update(node.input[:1] if node.op_type == "OneHot" else ())
    return names


def point(tensor: pb.TensorProto, location: str, offset: int, length: int) -> None:
    """Make this the place of a tensor's data."""
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = pb.TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def in_hub_cache(model_path: Path) -> bool:
    """In the Hugging Face cache, a model and its data are both links into `blobs`."""
    return model_path.is_symlink() and model_path.resolve().parent.name == "blobs"


class DataFiles:
    """The data files of one model."""

    def __init__(self, model_path: Path) -> None:
        # The link itself is not resolved first: its neighbours exist only beside it.
        self.folder = model_path.parent
        self._roots = (self.folder.resolve(), model_path.resolve().parent)
        self._found: dict[str, Extent] = {}

    def file(self, location: str) -> Extent:
        if location not in self._found:
            try:
                self._found[location] = self._open(location)
            except (OSError, ValueError, RuntimeError) as error:
                raise ExternalDataError(
                    f"the data file `{location}` cannot be read: "
                    f"{getattr(error, 'strerror', None) or error}",
                    "check its name and its permissions",
                ) from None
        return self._found[location]

    def _open(self, location: str) -> Extent:
        move = "keep the data in the model's folder or below it, and name it by a relative path"
        windows = PureWindowsPath(location)
        # `a:w.bin` is on another drive there, and a plain name anywhere else.
        if windows.root or (windows.drive and os.name == "nt"):
            raise ExternalDataError(
                f"the data file `{location}` has an absolute path, outside the model's folder", move
            )
        path = (self.folder / location).resolve()
        if not any(path.is_relative_to(root) for root in self._roots):
            raise ExternalDataError(
                f"the data file `{location}` lies outside the model's folder", move
            )
        if not path.is_file():
            if "\\" in location and os.sep != "\\":
                raise ExternalDataError(
                    f"the data file `{location}` is named with a backslash, "
                    "which separates folders only on Windows",
                    "write the location with `/`",
                )
            raise ExternalDataError(
                f"the data file `{location}` is {'not a file' if path.exists() else 'missing'}",
                "put it beside the model, under exactly this name",
            )
        whole = Extent.of(path)
        if whole.length <= MAX_POINTER and whole.read().startswith(LFS_POINTER):
            raise ExternalDataError(
                f"the data file `{location}` is a Git LFS pointer", "run `git lfs pull` to fetch it"
            )
        return whole

    def extent(self, tensor: pb.TensorProto, needed: int) -> Extent:
        location, offset, length = span(tensor, needed)
        whole = self.file(location)
        if offset + length > whole.length:
            raise ExternalDataError(
                f"the data file `{location}` is too short: it has {plural(whole.length, 'byte')}, "
                f"and `{tensor.name}` ends at byte {offset + length:,}",
                "download or copy it again; it may also belong to another export of the model",
            )
        return Extent(whole.source, offset, length)


def span(tensor: pb.TensorProto, needed: int) -> tuple[str, int, int]:
    """(location, offset, length), as far as that can be judged without the file."""
    given = entries(tensor)

    def refuse(cause: str) -> ExternalDataError:
        return ExternalDataError(cause, "save the model again", shared=False)

    if not given.get("location"):
        raise refuse(f"`{tensor.name}` is stored externally, but has no location")
    for key in ("offset", "length"):
        text = given.get(key, "0")
        if not (text.isascii() and text.isdigit() and len(text) < 20):
            raise refuse(f"the external {key} of `{tensor.name}` is `{text}`, not a count of bytes")
    length = int(given.get("length", 0))
    if length and length != needed:
        raise refuse(
            f"the external length of `{tensor.name}` is {plural(length, 'byte')}, "
            f"but its shape and type take {needed:,}"
        )
    return given["location"], int(given.get("offset", 0)), needed
