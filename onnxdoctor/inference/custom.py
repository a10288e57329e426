"""Loads what `--custom-ops` names: a Python file, or a library for onnxruntime."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from onnxdoctor.inference import registry
from onnxdoctor.model import schemas
from onnxdoctor.support.errors import DoctorError


class Extension(NamedTuple):
    """A Python file that has run, with what it registered."""

    module: ModuleType
    operators: registry.Table
    schemas: list[Any]  # onnx's


def is_library(path: Path) -> bool:
    return bool({".so", ".dll", ".dylib"} & set(path.suffixes))


@contextmanager
def loaded(paths: Iterable[Path]) -> Iterator[list[ModuleType]]:
    """The files' operators are known in here, and to no other call."""
    with ExitStack() as stack:
        extensions = [found for path in paths if (found := _load(path.absolute(), str(path)))]
        for extension in extensions:
            stack.enter_context(registry.using(extension.operators))
            stack.enter_context(schemas.registered(extension.schemas))
        yield [extension.module for extension in extensions]


@cache
def _load(path: Path, shown: str) -> Extension | None:
    """Run a Python file, once. A library has nothing for inference, and gives None."""
    if not path.is_file():
        raise DoctorError(f"`{shown}` does not exist")
    if is_library(path):
        return None
    spec = spec_from_file_location(f"onnxdoctor_custom_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise DoctorError(f"`{shown}` is neither a .py file nor a shared library")
    extension = Extension(module_from_spec(spec), {}, [])
    sys.modules[spec.name] = extension.module  # a dataclass looks for its module there
    try:
        with registry.using(extension.operators), schemas.collected(extension.schemas):
            spec.loader.exec_module(extension.module)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the user's code
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == spec.origin]
        place = f"{shown}:{lines[-1]}" if lines else shown
        raise DoctorError(f"{place}: {type(error).__name__}: {error}") from None
    finally:
        del sys.modules[spec.name]
    return extension
