"""Says what a file is, when it is not a model, and what to do about it."""

from __future__ import annotations

import re

from google.protobuf.message import DecodeError

from onnxdoctor.model import dtypes, wire
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.errors import UnreadableError
from onnxdoctor.support.wording import plural

HEAD = 1 << 16
MAX_PROBED = 1 << 26  # the largest file that is parsed again as something else
LFS_POINTER = b"version https://git-lfs"

_DOWNLOAD = "download or copy it again"
_UNPACK = "unpack it, and check the model inside"
_EXPORT = "load it in PyTorch and export it with `torch.onnx.export`"
_SIGNATURES = (
    (re.escape(LFS_POINTER), "a Git LFS pointer", "run `git lfs pull` to fetch the model"),
    (rb"/annex/objects/", "a git-annex pointer", "run `git annex get` to fetch the model"),
    (rb"outs:\s*- ", "a DVC pointer", "run `dvc pull` to fetch the model"),
    (
        rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|!--))",
        "an HTML page",
        "download it from the link to the raw file, signed in if the site needs that",
    ),
    (rb"\s*<(\?xml|Error>)", "an XML document", "if a server sent it, read its error message"),
    (rb"PK\x03\x04.*?data\.pkl", "a PyTorch checkpoint (a zip archive)", _EXPORT),
    (rb"PK\x03\x04.*?\.npy", "a NumPy .npz archive", "give the path of the model instead"),
    (rb"PK\x03\x04", "a zip archive", _UNPACK),
    (rb"\x80[\x02-\x05]", "a Python pickle, such as an old PyTorch checkpoint", _EXPORT),
    (rb"\x1f\x8b", "gzip-compressed", "unpack it with `gunzip`"),
    (rb"BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!", "a compressed archive", _UNPACK),
    (rb".{257}ustar", "a tar archive", _UNPACK),
    (
        rb'.{4}\0{4}\{\s*"',
        "a safetensors file, which has weights but no graph",
        "load the weights into their model and export that to ONNX",
    ),
    (rb".{4}TFL3", "a TensorFlow Lite (LiteRT) model", "convert it to ONNX, as tf2onnx does"),
    (
        rb".{4}ORTM",
        "in the ORT format, onnxruntime's own flatbuffer",
        "only `run` and `diff` take it; give this command the .onnx file that it came from",
    ),
    (rb"GGUF", "a GGUF model", "export the original model to ONNX"),
    (rb"\x89HDF", "an HDF5 file, such as a Keras model", "export the model to ONNX"),
    (rb"\x93NUMPY", "a NumPy array", "give the path of the model instead"),
    (rb"ftrt|ptrt", "a TensorRT engine", "check the .onnx file that it was built from"),
    (rb"\x89PNG|\xff\xd8\xff|%PDF", "an image or a document", "give the path of the model instead"),
    (rb"\0{16}", "filled with zeros where it should start, as after a failed copy", _DOWNLOAD),
)


def by_signature(head: bytes) -> UnreadableError | None:
    for pattern, what, cure in _SIGNATURES:
        if re.match(pattern, head, re.DOTALL):
            return UnreadableError(f"not an ONNX model: the file is {what}", cure)
    return None


def explain(blob: Extent) -> UnreadableError:
    """Why binary content gave no model."""
    if blob.length == 0:
        return UnreadableError("the file is empty (0 bytes)", f"export, {_DOWNLOAD}")
    head = blob.head(HEAD)
    return (
        by_signature(head)
        or _mangled(head)
        or _other_message(blob)
        or _damaged(blob, head)
        or UnreadableError(
            "not an ONNX model: the content is in no format that onnxdoctor knows",
            "check the path; an external data file is checked through its model",
        )
    )


def _mangled(head: bytes) -> UnreadableError | None:
    cure = "copy it again as binary; for Git, add `*.onnx binary` to .gitattributes"
    if head[:1] == b"\x08" and head.count(b"\n") == head.count(b"\r\n") > 1:
        return UnreadableError("the model was copied in text mode: every LF became CRLF", cure)
    if head[:4] == b"\xff\xfe\x08\0" or head.count("\ufffd".encode()) > 8:
        return UnreadableError("the model's bytes were re-encoded as text", cure)
    return None


def _other_message(blob: Extent) -> UnreadableError | None:
    if blob.length > MAX_PROBED:
        return None
    content = blob.read()
    tensor, graph = pb.TensorProto(), pb.GraphProto()
    for message in (tensor, graph):
        try:
            message.ParseFromString(content)
        except DecodeError:
            message.Clear()
    filled = {field.name for field, _ in tensor.ListFields()}
    if tensor.data_type in dtypes.BY_CODE and filled & {*wire.DATA_FIELDS.values(), "string_data"}:
        return UnreadableError(
            "not an ONNX model: the file is a single tensor (a TensorProto)",
            "give the path of the model that this test data belongs to",
        )
    if graph.node and graph.output:
        return UnreadableError(
            "not an ONNX model: the file is a bare graph (a GraphProto)",
            "wrap the graph with `onnx.helper.make_model` before saving it",
        )
    if re.search(rb"\x12\x0bPlaceholder|\x0a\x05serve", content[:HEAD]):
        return UnreadableError(
            "not an ONNX model: the file is a TensorFlow graph", "convert it, as tf2onnx does"
        )
    return None


def _damaged(blob: Extent, head: bytes) -> UnreadableError | None:
    if head[0] != 0x08:  # every writer puts `ir_version` first
        return None
    try:
        with blob.open() as stream:
            numbers = {field.number for field in wire.fields(stream, 0, blob.length)}
    except wire.OverrunError as overrun:
        return UnreadableError(
            f"the file is cut off: it has {plural(blob.length, 'byte')} "
            f"of at least {overrun.end:,}",
            _DOWNLOAD,
        )
    except wire.WireError:
        return UnreadableError("the model is corrupt, or has other data after its end", _DOWNLOAD)
    if pb.ModelProto.GRAPH_FIELD_NUMBER not in numbers:
        return UnreadableError("the model has no graph; it may have been cut off", _DOWNLOAD)
    try:
        wire.strip(blob, large=wire.MAX_DEPTH // 10)
    except wire.TooDeepError:
        return too_deep()
    except wire.WireError:
        pass
    return UnreadableError("the model is corrupt: its content cannot be decoded", _DOWNLOAD)


def too_deep() -> UnreadableError:
    return UnreadableError(
        f"the model is nested too deeply: protobuf stops at {wire.MAX_DEPTH} levels, "
        "about 31 subgraphs within one another",
        "flatten the control flow, or move the inner levels into functions",
    )
