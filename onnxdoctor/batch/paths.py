"""Paths as they are stored and published: the same on every machine."""

from __future__ import annotations

import os

from onnxdoctor.batch.discover import STDIN


def relative_path(path: str, root: str | os.PathLike[str]) -> str:
    """From `root`, with `/`. Links stay as they are, unless that makes the path leave `root`."""
    if path == STDIN:
        return path
    try:
        relative = os.path.relpath(path, root)
        if relative.startswith(os.pardir + os.sep):  # one of the two may be spelled through a link
            folder, name = os.path.split(path)
            real = os.path.relpath(
                os.path.join(os.path.realpath(folder), name), os.path.realpath(root)
            )
            relative = relative if real.startswith(os.pardir + os.sep) else real
    except ValueError:  # on another drive
        relative = path
    return relative.replace(os.sep, "/")
