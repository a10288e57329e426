"""Evidence that a file has not changed, at the cost of a `stat`."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import groupby

from onnxdoctor.support.files import version_of

LIBRARIES = ("onnx", "onnxruntime", "numpy", "ml_dtypes", "google.protobuf")

# On POSIX every write moves a file's change time, and no program can set it back. Elsewhere
# only the content can vouch for a file.
HAS_CHANGE_TIME = os.name == "posix"
MAX_HASHED = 64 << 20

# A second write within one tick of the file system's clock leaves the times as they were.
TICK, COARSE_TICK = 20_000_000, 2_000_000_000  # nanoseconds


class UnsettledError(OSError):
    """Nothing can vouch for this file."""


def stamp(path: str, *, before: int | None = None) -> str:
    """Changes with the file's content, and with the links that lead to it.

    With `before`, the file must have been as it is since that time. Raises OSError.
    """
    link = os.lstat(path)
    file = os.stat(path)
    for changed in (link.st_ctime_ns, file.st_ctime_ns, 0 if HAS_CHANGE_TIME else file.st_mtime_ns):
        tick = TICK if changed % 10_000_000 else COARSE_TICK
        if before is not None and changed + tick > before:
            raise UnsettledError(path)
    facts = f"{link.st_ino} {link.st_ctime_ns} {version_of(file)} {file.st_nlink}"
    if HAS_CHANGE_TIME:
        return facts
    if file.st_size > MAX_HASHED:
        raise UnsettledError(path)
    with open(path, "rb") as stream:
        return f"{facts} {sha256(stream.read()).hex()}"


def sha256(content: bytes) -> bytes:
    import hashlib  # it loads OpenSSL, which a check with no cache can do without

    return hashlib.sha256(content).digest()


def checksum_of(ranges: Iterable[tuple[str, int, int]]) -> int:
    """A write through a memory map can leave a file's times as they were."""
    total = 0
    for path, parts in groupby(ranges, key=lambda part: part[0]):
        with open(path, "rb", buffering=0) as stream:
            for _, offset, length in parts:
                stream.seek(offset)
                total = zlib.crc32(stream.read(length), total)
    return total


def program_stamp() -> bytes:
    """Changes with Python, with the libraries, and with any line of onnxdoctor itself.

    A version number would not do: an editable install keeps its number while the code changes.
    """
    specs = [find_spec(name) for name in LIBRARIES]
    files = [spec.origin for spec in specs if spec and spec.origin]
    for folder, folders, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        files += (os.path.join(folder, name) for name in sorted(names))
    facts = [sys.version, *(f"{file} {version_of(os.stat(file))}" for file in files)]
    return sha256(os.fsencode("\n".join(facts)))
