"""From the paths that a user names to the model files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from onnxdoctor.errors import DoctorError

STDIN = "-"
SUFFIXES = (".onnx", ".onnxtxt")
SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".tox", ".nox", ".venv", "node_modules", "site-packages"}


def discover(paths: Iterable[str], excluded: Callable[[Path], bool]) -> list[str]:
    """Each model once, in the order named, and within a folder by name.

    A file that is named is taken whatever its extension, and even if it is excluded.
    """
    found: dict[str, str] = {}
    visited: set[str] = set()
    for named in paths:
        if named != STDIN and not os.path.lexists(named):
            raise DoctorError(f"`{named}` does not exist")
        is_folder = named != STDIN and Path(named).is_dir()
        for path in _search(named, excluded, visited) if is_folder else [named]:
            found.setdefault(path if path == STDIN else os.path.realpath(path), path)
    if not found:
        raise DoctorError("no model found: a folder is searched for .onnx and .onnxtxt files")
    return list(found.values())


def _search(folder: str, excluded: Callable[[Path], bool], visited: set[str]) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise DoctorError(f"cannot search `{error.filename}`: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:  # a link that leads back
            folders.clear()
            continue
        visited.add(real)
        here = Path(parent)
        folders[:] = sorted(
            f for f in folders if f not in SKIPPED_FOLDERS and not excluded(here / f)
        )
        for file in sorted(files):
            if file.lower().endswith(SUFFIXES) and not excluded(here / file):
                yield str(here / file)
