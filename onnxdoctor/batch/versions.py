"""The versions that decide what is found, learnt without importing the libraries."""

from __future__ import annotations

from functools import cache
from importlib import metadata

from onnxdoctor import __version__


@cache
def versions() -> dict[str, str]:
    return {"onnxdoctor": __version__} | {name: _version(name) for name in ("onnx", "onnxruntime")}


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # it may go by another name, such as onnxruntime-gpu
        others = metadata.packages_distributions().get(package)
        return metadata.version(others[0]) if others else "(not installed)"
