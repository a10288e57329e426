"""The one door to onnxruntime."""

import os
from functools import cache
from importlib import import_module
from typing import Any


@cache
def onnxruntime() -> Any:
    # Its telemetry starts at import, so this must come first. Child processes inherit it.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module("onnxruntime")


def registry(name: str) -> list[Any] | None:
    """One of the build's private tables, or None where this build does not show it."""
    onnxruntime()
    try:
        return list(getattr(import_module("onnxruntime.capi._pybind_state"), name)())
    except (ImportError, AttributeError):
        return None
