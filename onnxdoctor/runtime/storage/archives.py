"""Reads `.npy` and `.npz` files, and writes `.npz` files.

Pickle is never used. Values that numpy cannot hold, such as sequences and bfloat16 tensors, are
described in JSON in one extra entry of the archive, the manifest.
"""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, as_tensor, dtype_of, is_narrow, numpy_dtype
from onnxdoctor.runtime.storage import literals
from onnxdoctor.runtime.values import Value

MANIFEST = "__onnxdoctor__"


def read_array(stream: IO[bytes]) -> Array:
    try:
        array = as_tensor(np.lib.format.read_array(stream, allow_pickle=False))  # type: ignore[no-untyped-call,unused-ignore]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise ValueError(
            "it holds pickled objects, which are never loaded; save strings with dtype=str"
        ) from None
    if dtype_of(array) not in dtypes.BY_NAME:
        raise ValueError(
            f"ONNX has no element type like {array.dtype}; use .json or .pb for narrow types"
        )
    return array


def read_archive(path: Path) -> dict[str, Value]:
    with zipfile.ZipFile(path) as archive:
        entries = {n.removesuffix(".npy"): read_array(archive.open(n)) for n in archive.namelist()}

    def fetch(data: Any, described: TensorType) -> Array:
        if described.dtype in (None, "string"):
            return literals.tensor(data, described)
        return entries[data].view(numpy_dtype(str(described.dtype)))

    manifest = json.loads(entries[MANIFEST].item()) if MANIFEST in entries else {}
    plain = {name: array for name, array in entries.items() if not name.startswith(MANIFEST)}
    return plain | {name: literals.decode(entry, None, fetch) for name, entry in manifest.items()}


def names_in(path: Path) -> list[str] | None:
    """Returns the names in an archive without reading its arrays, or None if it has a manifest."""
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
    return None if MANIFEST in names else names


def archive_bytes(values: Mapping[str, Value]) -> Iterator[bytes]:
    entries: dict[str, Array] = {}

    def store(array: Array) -> Any:
        if dtype_of(array) == "string":
            return array.tolist()
        name = f"{MANIFEST}/{len(entries)}"
        entries[name] = array.view(f"u{array.itemsize}") if is_narrow(dtype_of(array)) else array
        return name

    manifest = {}
    for name, value in values.items():
        if isinstance(value, np.ndarray) and _is_plain(value):
            entries[name] = value.astype(str) if dtype_of(value) == "string" else value
        else:
            manifest[name] = literals.encode(value, store)
    if manifest:
        entries[MANIFEST] = np.array(json.dumps(manifest))
    content = io.BytesIO()
    # `np.savez` would take a value named `file` for its own argument.
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in entries.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)
    yield content.getvalue()


def _is_plain(array: Array) -> bool:
    if dtype_of(array) == "string":  # numpy's string type drops a trailing NUL
        return not any(text.endswith("\0") for text in array.flat)
    return not is_narrow(dtype_of(array))
