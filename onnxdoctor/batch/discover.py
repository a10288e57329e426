"""From the paths that a user names to the model files."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from onnxdoctor.commands.kinds import MODEL_SUFFIXES
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.text import decode

STDIN = "-"
SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".tox", ".nox", ".venv", "node_modules", "site-packages"}

Excluded = Callable[[str], bool]


def discover(paths: Iterable[str], excluded: Excluded, *, force_exclude: bool = False) -> list[str]:
    """Each model once, in the order named, and within a folder by name.

    A file that is named is taken whatever its extension, and unless `force_exclude`, even if it
    is excluded. The list is empty only if `force_exclude` emptied it.
    """
    found: list[str] = []
    seen: set[str] = set()  # real paths, of files and of folders
    left_out = False
    for named in paths:
        if named != STDIN and not os.path.lexists(named):
            raise DoctorError(f"`{named}` does not exist")
        if named != STDIN and force_exclude and excluded(named):
            left_out = True
        elif named != STDIN and os.path.isdir(named):
            found += _search(str(Path(named)), excluded, seen)
        elif _is_new(named if named == STDIN else os.path.realpath(named), seen):
            found.append(named)
    if not found and not left_out:
        raise DoctorError("no model found: a folder is searched for .onnx and .onnxtxt files")
    return found


def _is_new(real: str, seen: set[str]) -> bool:
    new = real not in seen
    seen.add(real)
    return new


def _search(top: str, excluded: Excluded, seen: set[str]) -> Iterator[str]:
    pending = [top]
    while pending:
        folder = pending.pop()
        real = os.path.realpath(folder)
        if not _is_new(real, seen):  # a link that leads back
            continue
        files, folders = _contents(folder)
        here = "" if folder == os.curdir else folder
        for name, is_link in sorted(files):
            path = os.path.join(here, name)
            target = os.path.realpath(path) if is_link else os.path.join(real, name)
            if not excluded(path) and _is_new(target, seen):
                yield path
        below = (os.path.join(here, name) for name in sorted(folders, reverse=True))
        pending += (path for path in below if not excluded(path))


def _contents(folder: str) -> tuple[list[tuple[str, bool]], list[str]]:
    """The models, each with whether it is a link, and the folders."""
    files, folders = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                # A link that leads nowhere is a finding. A pipe would wait for ever.
                broken = entry.is_symlink() and not os.path.exists(entry)
                if not broken and entry.is_dir():
                    folders.append(entry.name)
                elif entry.name.lower().endswith(MODEL_SUFFIXES) and (broken or entry.is_file()):
                    files.append((entry.name, entry.is_symlink()))
    except OSError as error:
        raise DoctorError(f"cannot search `{folder}`: {error.strerror}") from None
    return files, [name for name in folders if name not in SKIPPED_FOLDERS]


def listed_in(file: str) -> list[str]:
    """The paths in a list: one a line, or separated by NUL as `git ls-files -z` gives them."""
    try:
        content = sys.stdin.buffer.read() if file == STDIN else Path(file).read_bytes()
        # A first name of one letter, and the NUL after it, would pass for UTF-16.
        text = decode(re.sub(rb"\A(?=[^\0]\0)", b"./", content), "surrogateescape")
        names = text.split("\0") if "\0" in text else re.split("[\r\n]", text)
        return [os.fsdecode(n.encode(errors="surrogateescape")) for n in names if n.strip()]
    except OSError as error:
        raise DoctorError(f"cannot read `{file}`: {error.strerror}") from None
    except UnicodeError:
        raise DoctorError(f"`{file}` is not a list of paths") from None


def shard_of(paths: Sequence[str], index: int, count: int) -> list[str]:
    """Part `index`, from 1. It is the same part whatever order the paths came in."""
    chosen = set(sorted(paths, key=lambda path: path.replace(os.sep, "/"))[index - 1 :: count])
    return [path for path in paths if path in chosen]


def is_stream(path: str) -> bool:
    """Whether only this process can read it, and only once."""
    if path == STDIN or path.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/")):
        return True
    return not os.path.isfile(path) and os.path.exists(path)


def read_stream(path: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == STDIN else Path(path).read_bytes()
    except OSError as error:
        raise DoctorError(f"cannot read `{path}`: {error.strerror}") from None
