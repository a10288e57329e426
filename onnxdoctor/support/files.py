"""Writing a file so that a failure or a kill leaves the old one whole."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from onnxdoctor.support.errors import DoctorError


def write_atomically(path: Path, chunks: Iterable[bytes], *, make_folders: bool = False) -> None:
    try:
        if make_folders:
            path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
            with path.open("wb") as stream:
                stream.writelines(chunks)
        else:
            _replace(path.resolve(), chunks)
    except OSError as error:
        raise DoctorError(f"cannot write `{path}`: {error.strerror or error}") from None


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
