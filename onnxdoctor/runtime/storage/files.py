"""Loads and saves named values, in the format that the path's extension implies."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as zlib_error

from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.runtime.options import InMemory, ValueSource
from onnxdoctor.runtime.storage import archives, literals, natives, protobufs
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.files import write_atomically
from onnxdoctor.support.wording import quoted

Wanted = Mapping[str, "ValueType | None"]  # each value's name and type, in the model's order

_SINGLE = (".npy", ".pb")
_SIDECAR = ".typed.json"  # the suffix of a file beside a .pb that cannot state its element type


def load(path: ValueSource, wanted: Wanted, role: str) -> dict[str, Value]:
    """Reads named values from a file, a test data set or memory. `role` is "input" or "output".

    `wanted` supplies the names and types that the source does not state itself.
    """
    if isinstance(path, InMemory):
        values = {}
        for name, item in path.values.items():
            with _reading(f"`{name}` in `{path}`"):
                values[name] = natives.decode(item, wanted.get(name))
        return values
    if path.is_dir():
        return _read_folder(path, wanted, role)
    suffix = path.suffix.lower()
    with _reading(f"`{path}`"):
        if not path.stat().st_size and path.is_file():
            return {}
        if suffix == ".npz":
            return archives.read_archive(path)
        if suffix in _SINGLE:
            if len(wanted) != 1:
                raise ValueError(
                    f"it holds one value, and the model has the {role}s {quoted(wanted)}"
                )
            return {name: _read_one(path, kind) for name, kind in wanted.items()}
        content = _parse(path.read_bytes())
        if not isinstance(content, dict):
            raise ValueError(
                f'it must be an object from {role} names to values, as in {{"x": [1, 2]}}'
            )
    return {
        name: _decoded(item, wanted.get(name), f"`{name}` in `{path}`")
        for name, item in content.items()
    }


def names_in(path: Path) -> list[str] | None:
    """Returns the value names in a .npz or .json file, or None for any other or a damaged file."""
    with suppress(DoctorError), _reading(""):
        if path.suffix.lower() == ".npz":
            return archives.names_in(path)
        if path.suffix.lower() == ".json":
            content = _parse(path.read_bytes())
            return [*content] if isinstance(content, dict) else []
    return None


def load_one(text: str, name: str, wanted: ValueType | None) -> Value:
    """Reads one value from `text`, which is either JSON or the path of a file."""
    try:
        content = _parse(text)
    except (ValueError, RecursionError) as error:
        if text.lstrip()[:1] in '[{"':
            raise DoctorError(f"cannot read the JSON for `{name}`: {error}") from None
    else:
        return _decoded(content, wanted, f"the JSON for `{name}`")
    path = Path(text).expanduser()
    with _reading(f"`{path}`"):
        if path.suffix.lower() in _SINGLE:
            return _read_one(path, wanted)
        if path.suffix.lower() == ".npz":
            values = archives.read_archive(path)
            if name not in values and len(values) != 1:
                raise ValueError(f"it has no `{name}`, but {quoted(values) or 'nothing'}")
            return values.get(name, next(iter(values.values())))
        content = _parse(path.read_bytes())
    is_keyed = isinstance(content, dict) and name in content and "kind" not in content
    return _decoded(content[name] if is_keyed else content, wanted, f"`{path}`")


def save(path: Path, values: Mapping[str, Value], role: str) -> None:
    """Writes a .npz or .json file, or an ONNX test data set if `path` is a folder or has no
    suffix."""
    require_savable(path)
    if path.is_dir() or not path.suffix:
        _write_folder(path, values, role)
    elif path.suffix.lower() == ".npz":
        write_atomically(path, archives.archive_bytes(values))
    else:
        _write_json(path, {name: literals.encode(value) for name, value in values.items()})


def require_savable(path: Path) -> None:
    if not path.is_dir() and path.suffix.lower() not in ("", ".npz", ".json"):
        raise DoctorError(f"cannot save values as `{path}`; name a .npz, a .json or a folder")


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except literals.MisfitError as error:
        raise literals.MisfitError(f"cannot read {what}: {error}") from None
    except OSError as error:
        raise DoctorError(f"cannot read {what}: {error.strerror or error}") from None
    # zipfile raises RuntimeError for an encrypted file or an unknown compression method. JSON that
    # is nested too deeply raises RecursionError, which is a RuntimeError too.
    except (ValueError, EOFError, BadZipFile, zlib_error, RuntimeError, MemoryError) as error:
        raise DoctorError(f"cannot read {what}: {error}") from None


def _parse(text: str | bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise ValueError(f"it has {quoted(twice)} twice")
        return dict(pairs)

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is not JSON ({error})") from None


def _decoded(content: Any, wanted: ValueType | None, what: str) -> Value:
    with _reading(f"{what} as {wanted}" if wanted else what):
        return literals.decode(content, wanted)


def _read_one(path: Path, wanted: ValueType | None) -> Value:
    if path.suffix.lower() == ".pb":
        return _read_protobuf(path, wanted)[1]
    with path.open("rb") as stream:
        return archives.read_array(stream)


def _read_protobuf(path: Path, wanted: ValueType | None) -> tuple[str, Value]:
    name, value = protobufs.parse(path.read_bytes(), wanted)
    if protobufs.loses_type(value) and (sidecar := path.with_suffix(_SIDECAR)).exists():
        value = literals.decode(_parse(sidecar.read_bytes()), wanted)
    return name, value


def _numbered(folder: Path, role: str) -> dict[int, Path]:
    matches = ((re.fullmatch(rf"{role}_(\d+)\.pb", path.name), path) for path in folder.iterdir())
    return dict(sorted((int(match[1]), path) for match, path in matches if match))


def _read_folder(folder: Path, wanted: Wanted, role: str) -> dict[str, Value]:
    """Reads a test data set. Each file is matched to the model by the name stored in it if the
    model has that name, and otherwise by the number in its file name."""
    with _reading(f"`{folder}`"):
        files = _numbered(folder, role)
        if not files and (inner := sorted(folder.glob("test_data_set_*"))):
            raise ValueError(f"it has no {role}_N.pb; name one set, such as `{inner[0]}`")
    names, values = list(wanted), {}
    for number, path in files.items():
        placed = names[number] if number < len(names) else None
        with _reading(f"`{path}`"):
            name, value = _read_protobuf(path, wanted.get(placed or ""))
            if name in wanted and name != placed:
                name, value = _read_protobuf(path, wanted[name])
        values[name if name in wanted else placed or name or path.stem] = value
    return values


def _write_folder(folder: Path, values: Mapping[str, Value], role: str) -> None:
    with _reading(f"`{folder}`"):
        folder.mkdir(parents=True, exist_ok=True)
        # Files left from an earlier data set would be read as part of this one.
        for number, path in _numbered(folder, role).items():
            path.with_suffix(_SIDECAR).unlink(missing_ok=True)
            if number >= len(values):
                path.unlink()
    for number, (name, value) in enumerate(values.items()):
        path = folder / f"{role}_{number}.pb"
        write_atomically(path, [protobufs.message_of(value, name).SerializeToString()])
        if protobufs.loses_type(value):
            _write_json(path.with_suffix(_SIDECAR), literals.encode(value))


def _write_json(path: Path, content: Any) -> None:
    write_atomically(path, [json.dumps(content, allow_nan=False).encode(), b"\n"])
