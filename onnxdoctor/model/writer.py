"""Saves a model, streaming its weights through from where they lie."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from onnxdoctor.model import external, reader, text_formats, wire
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.store import ALIGNMENT
from onnxdoctor.model.tensors import (
    data_locations,
    is_inline,
    loaded,
    needed_entries,
    raw_extent,
    stored_tensors,
)
from onnxdoctor.support.errors import DoctorError, UnreadableError
from onnxdoctor.support.files import write_atomically

MAX_FILE = 2**31 - 1  # protobuf's limit
PAGE = 4096


def write(model: Model, target: Path, *, with_data: bool = False) -> None:
    """Data files are never changed. They are copied if the model moves to another folder.

    With `with_data`, weights that are new go into a data file, however small the model is.
    """
    source = model.origin.path
    in_place = source is not None and _same_file(source, target)
    if external.in_hub_cache(target):
        raise DoctorError(f"`{target}` is in the Hugging Face cache; write a copy with -o")
    if model.origin.invalid_strings:
        raise DoctorError("the model has names that are not UTF-8, which saving it would change")
    form = model.origin.form if in_place else text_formats.by_suffix(target)
    if in_place and form != text_formats.BINARY and _has_comments(model):
        raise DoctorError(f"rewriting `{target}` would drop its comments; write a copy with -o")
    if not in_place and _has_no_folder(target):
        if stored_size(model) > MAX_FILE:
            raise DoctorError(
                f"the model needs a data file beside it, and `{target}` is a link or a device; "
                f"name the file itself, `{target.resolve()}`"
            )
        take_in(model)
        with_data = False
    earlier = [] if in_place else _earlier_data(model, target)
    own = _plan_data(model, target, with_data)
    files = own or {path: [data] for path, data in _plan_copies(model, target).items()}
    for path, data in files.items():  # first, so that no model is left without its data
        write_atomically(path, _joined(data), make_folders=True)
    _save(model, target, form, model.origin.version if in_place else None)
    for path in earlier:
        if path.name not in data_locations(model):
            path.unlink()
    for path in own:
        _rename_data(model, target, form, path)


def _save(model: Model, target: Path, form: str, read_as: str | None = None) -> None:
    pieces = wire.restore(model.proto.SerializeToString(), model.origin.blob)
    if form != text_formats.BINARY:
        whole = pb.ModelProto.FromString(b"".join(piece.read() for piece in pieces))
        pieces = [Extent.of(text_formats.render_whole(whole, form).encode())]
    write_atomically(target, _joined(pieces), read_as=read_as)


def _has_no_folder(target: Path) -> bool:
    """A device has none, and a link into another folder has two, and runtimes take either."""
    is_device = target.exists() and not target.is_file()
    return is_device or target.resolve().parent != target.parent.resolve()


def take_in(model: Model) -> None:
    """Make the external data a part of the model's own file."""
    for tensor in (stored.proto for stored in stored_tensors(model) if stored.has_external_data):
        extent = raw_extent(tensor, model)
        if extent is None or not isinstance(extent.source, Path):
            raise DoctorError(f"cannot copy the model: the data of `{tensor.name}` is missing")
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
        tensor.raw_data = wire.pointing_to(extent.source, extent.offset, extent.length)


def _earlier_data(model: Model, target: Path) -> list[Path]:
    """The data files that were written with the model at `target`, and that no other one needs."""

    def files_of(path: Path) -> set[Path]:
        try:
            return {(path.parent / name).resolve() for name in data_locations(reader.read(path))}
        except (UnreadableError, OSError, ValueError):
            return set()

    pattern = re.escape(target.name) + r"(\.\d+)?\.data"
    used = files_of(target) if target.is_file() else ()
    found = {path for path in used if re.fullmatch(pattern, path.name) and path.is_file()}
    found = {path for path in found if path.parent == target.parent.resolve()}
    others = (p for p in target.parent.iterdir() if p.suffix != ".data" and p.is_file())
    for other in (*others, *filter(None, [model.origin.path])) if found else ():
        if not _same_file(other, target):
            found -= files_of(other)
    return sorted(found)


def _rename_data(model: Model, target: Path, form: str, data: Path) -> None:
    """To `OUT.data`, if that is free now. The model has its data at every moment."""
    wanted = target.with_name(f"{target.name}.data")
    try:
        wanted.hardlink_to(data)
    except OSError:
        return
    for stored in stored_tensors(model):
        for entry in stored.proto.external_data:
            if (entry.key, entry.value) == ("location", data.name):
                entry.value = wanted.name
    _save(model, target, form)
    data.unlink()


def stored_size(model: Model) -> int:
    """The bytes of the graph and of all its weights, wherever they lie."""
    pieces = wire.restore(model.proto.SerializeToString(), model.origin.blob)
    outside = (needed_entries(s.proto) for s in stored_tensors(model) if s.has_external_data)
    return sum(piece.length for piece in pieces) + sum(outside)


def _joined(pieces: Iterable[Extent]) -> Iterator[bytes]:
    return (chunk for piece in pieces for chunk in piece.chunks())


def _plan_data(model: Model, target: Path, is_wanted: bool) -> dict[Path, list[Extent]]:
    """A data file of its own, for new weights in a model that has or needs external data."""
    stored = [(entry.name, entry.proto) for entry in stored_tensors(model)]
    new = (held.file for _, tensor in stored if (held := wire.placeholder(tensor.raw_data)))
    if not any(new) or not (is_wanted or stored_size(model) > MAX_FILE):
        return {}
    names = (f"{target.name}.{n}.data" if n else f"{target.name}.data" for n in count())
    name = next(name for name in names if not os.path.lexists(target.parent / name))
    pieces, end, operands = [], 0, external.read_as_operands(model.proto)
    for value, tensor in stored:
        if is_inline(tensor) or (extent := raw_extent(tensor, model)) is None:
            continue
        if value in operands or external.is_operand(tensor) or extent.length < wire.LARGE:
            tensor.CopyFrom(loaded(tensor, model))
            continue
        gap = -end % (PAGE if extent.length > PAGE * 16 else ALIGNMENT)
        pieces += [Extent.of(bytes(gap)), extent]
        external.point(tensor, name, end + gap, extent.length)
        end += gap + extent.length
    return {target.parent / name: pieces}


def _same_file(a: Path, b: Path) -> bool:
    return a.exists() and b.exists() and a.samefile(b)


def _has_comments(model: Model) -> bool:
    lines = model.origin.blob.read().splitlines()
    return any(b"#" in outside for line in lines for outside in line.split(b'"')[::2])


def _plan_copies(model: Model, target: Path) -> dict[Path, Extent]:
    """Where each data file must be copied. A name that is taken is changed in the model."""
    entries = [
        entry
        for stored in stored_tensors(model)
        if external.is_external(stored.proto)
        for entry in stored.proto.external_data
        if entry.key == "location"
    ]
    if not entries or model.origin.path is None or model.data_files is None:
        return {}
    stays = _same_file(model.data_files.folder, target.parent)
    copies: dict[Path, Extent] = {}
    names = {}
    for location in dict.fromkeys(entry.value for entry in entries):
        try:
            data = model.data_files.file(location)
        except external.ExternalDataError as error:
            if stays:
                continue
            raise DoctorError(f"cannot copy the model: {error.cause}") from None
        assert isinstance(data.source, Path)
        if _same_file(data.source, target):
            raise DoctorError(f"`{target}` holds the model's weights; choose another name")
        if not stays:
            names[location] = _place(data, location, target, copies)
    for entry in entries:
        entry.value = names.get(entry.value, entry.value)
    return copies


def _place(data: Extent, location: str, target: Path, copies: dict[Path, Extent]) -> str:
    name = location if ".." not in Path(location).parts else Path(location).name
    for attempt in count(1):
        path = target.parent / name
        inside = path.resolve().is_relative_to(target.parent.resolve())
        if inside and path != target and path not in copies:
            if not os.path.lexists(path):
                copies[path] = data
                break
            if path.is_file() and filecmp.cmp(path, str(data.source), shallow=False):
                break
        name = f"{target.name}.{attempt}.data"
    return name
