"""The one door to onnxruntime."""

import os
import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from onnxdoctor.model.release_table import Release


@cache
def onnxruntime() -> Any:
    """For workers alone: native code can crash."""
    # Its telemetry starts at import, so this must come first. Child processes inherit it.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module("onnxruntime")


@cache
def installed_release() -> Release | None:
    """Read from its source: that runs nothing, and finds it under any distribution's name."""
    spec = find_spec("onnxruntime")
    source = Path(spec.origin).read_text("utf-8", "replace") if spec and spec.origin else ""
    found = re.search(r"^__version__ = ['\"](\d+\.\d+)", source, re.MULTILINE)
    return Release.parse(found[1]) if found else None
