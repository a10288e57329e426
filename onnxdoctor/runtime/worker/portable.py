"""Packs a model into a small message for a worker, which maps the weights from their files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from onnxdoctor.model import dtypes, external, tensors, text_formats, wire
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.graph import Model, ModelFile
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.ort_format import ORT
from onnxdoctor.runtime.worker.messages import Portable
from onnxdoctor.support.text import is_encodable


def portable(proto: pb.ModelProto, model: Model) -> Portable:
    """Packs `proto`, whose tensors belong to `model`, and modifies `proto` in doing so.

    Large weights become references to external data, and other tensors are embedded. Raises
    ExternalDataError if a tensor's data cannot be read.
    """
    mapped: list[tuple[pb.TensorProto, Extent]] = []
    holders: list[pb.GraphProto | pb.FunctionProto] = [proto.graph, *proto.functions]
    operands = cache(partial(external.read_as_operands, proto))
    for holder in holders:
        for tensor, name in _tensors(holder):
            if not (external.is_external(tensor) or wire.placeholder(tensor.raw_data)):
                continue
            extent = _extent(tensor, model)
            if (
                name is not None
                and extent
                and _is_weight(tensor, extent)
                and name not in operands()
            ):
                mapped.append((tensor, extent))
            else:
                tensor.CopyFrom(tensors.loaded(tensor, model))
    # Symbolic links are resolved, because onnxruntime does not follow one that leads out of the
    # data folder of a model that is given as bytes.
    files = {source: Path(str(source)).resolve() for source in {e.source for _, e in mapped}}
    folder = os.path.commonpath([file.parent for file in files.values()]) if files else None
    locations = {source: os.path.relpath(file, folder) for source, file in files.items()}
    for tensor, (source, offset, length) in mapped:
        external.point(tensor, locations[source], offset, length)
    return Portable(proto.SerializeToString(), folder)


def received(message: Portable) -> Model:
    """Unpacks a message into a Model, in the worker. Its external data stays on disk."""
    beside = Path(message.folder, "model") if message.folder else None
    return Model(pb.ModelProto.FromString(message.content), ModelFile(Extent.of(b""), beside))


def with_its_weights(message: Portable) -> Model:
    """Unpacks a message with all its weights embedded, for a runtime that takes only bytes."""
    model = received(message)
    for stored in tensors.stored_tensors(model):
        if stored.has_external_data:
            stored.proto.CopyFrom(tensors.loaded(stored.proto, model))
    return model


def _extent(tensor: pb.TensorProto, model: Model) -> Extent | None:
    if not external.is_external(tensor):
        return tensors.raw_extent(tensor, model)
    if model.data_files is None or tensor.data_type not in dtypes.BY_CODE:
        raise external.ExternalDataError(
            f"the external data of `{tensor.name}` cannot be found", "name the model by its path"
        )
    return model.data_files.extent(tensor, tensors.needed_entries(tensor))


def _is_weight(tensor: pb.TensorProto, extent: Extent) -> bool:
    is_whole = tensor.data_type in dtypes.BY_CODE and extent.length == tensors.needed_entries(
        tensor
    )
    is_nameable = isinstance(extent.source, Path) and is_encodable(extent.source.resolve().name)
    return (
        extent.length >= wire.LARGE and is_whole and is_nameable and not external.is_operand(tensor)
    )


def file_of(model: Model) -> str | None:
    """Returns the path from which a runtime can load this exact model, or None if there is none."""
    path = model.origin.path
    if (
        path is None
        or not model.is_as_stored
        or model.origin.form not in (text_formats.BINARY, ORT)
    ):
        return None
    return whole if is_encodable(whole := str(path.absolute())) else None


def stored_path(model: Model) -> str | None:
    """Returns the model's path if loading from the file could differ from loading its bytes.

    That is so for a model with external data, and for one in the ORT format.
    """
    path = file_of(model)
    return path if path and (model.origin.form == ORT or tensors.data_locations(model)) else None


def _tensors(
    graph: pb.GraphProto | pb.FunctionProto,
) -> Iterator[tuple[pb.TensorProto, str | None]]:
    """Yields each tensor with the name of its value. The name is None in a place where runtimes do
    not accept external data, such as a sparse tensor or an attribute that is not a Constant's."""
    sparse: list[pb.SparseTensorProto] = []
    attributes = [
        (a, "".join(node.output) if node.op_type == "Constant" else None)
        for node in graph.node
        for a in node.attribute
    ]
    if isinstance(graph, pb.GraphProto):
        yield from ((tensor, tensor.name) for tensor in graph.initializer)
        sparse += graph.sparse_initializer
    else:
        attributes += [(attribute, None) for attribute in graph.attribute_proto]
    for attribute, name in attributes:
        if attribute.HasField("t"):
            yield attribute.t, name
        elif attribute.HasField("g"):
            yield from _tensors(attribute.g)
        elif attribute.HasField("sparse_tensor"):
            sparse.append(attribute.sparse_tensor)
        else:
            yield from ((tensor, None) for tensor in attribute.tensors)
            yield from (found for body in attribute.graphs for found in _tensors(body))
    yield from ((part, None) for tensor in sparse for part in (tensor.values, tensor.indices))
