"""onnxruntime's own file format, `.ort`, which only onnxruntime can read."""

from contextlib import suppress
from pathlib import Path

ORT = "ORT format"  # as the form of a ModelFile


def is_ort_format(path: Path) -> bool:
    """By its content. A pipe can be read only once, so it is never taken for one."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(8)[4:] == b"ORTM"
    return False
