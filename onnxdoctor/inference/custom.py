"""Loads what `--custom-ops` names: a Python file, or a library for onnxruntime."""

from __future__ import annotations

import sys
import traceback
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from onnxdoctor.errors import DoctorError
from onnxdoctor.model import schemas


def is_library(path: Path) -> bool:
    return bool({".so", ".dll", ".dylib"} & set(path.suffixes))


@cache
def load(path: Path) -> ModuleType | None:
    """Run a Python file, once. A library has nothing for inference, and gives None."""
    if not path.is_file():
        raise DoctorError(f"`{path}` does not exist")
    if is_library(path):
        return None
    spec = spec_from_file_location(f"onnxdoctor_custom_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise DoctorError(f"`{path}` is neither a .py file nor a shared library")
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the user's code
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == spec.origin
        ]
        place = f"{path}:{lines[-1]}" if lines else str(path)
        raise DoctorError(f"{place}: {type(error).__name__}: {error}") from None
    for table in (schemas.standard, schemas.latest_opsets):  # it may have registered some with onnx
        table.cache_clear()
    return module
