"""A way round `import onnx`, for processes that are ours: the command line and its workers.

That import takes most of a second, nearly all of it for numpy and ml_dtypes, which `check` and
`infer` do not need. They need two submodules: the protobuf classes and the C++ extension. Those are
loaded here without the package's `__init__`, and handed over to it if anyone imports it later.
"""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType

PLAIN_IMPORT = "ONNXDOCTOR_PLAIN_IMPORT"
_PARTS = ("onnx.onnx_ml_pb2", "onnx.onnx_cpp2py_export")
_allowed = False


def allow() -> None:
    """It installs an import hook, so a program that merely imports onnxdoctor never takes it."""
    global _allowed
    _allowed = not os.environ.get(PLAIN_IMPORT)


def load() -> list[ModuleType] | None:
    """None where it is not allowed, comes too late, or does not fit onnx's layout."""
    spec = find_spec("onnx") if _allowed and "onnx" not in sys.modules else None
    if spec is None:
        return None
    sys.modules["onnx"] = module_from_spec(spec)
    try:
        return [import_module(name) for name in _PARTS]
    except (ImportError, AttributeError):
        return None
    finally:
        del sys.modules["onnx"]
        loaded = {name: sys.modules.pop(name) for name in list(sys.modules) if name[:5] == "onnx."}
        sys.meta_path.insert(0, _Handover(loaded))


class _Handover:
    """An import hook that serves the loaded submodules: an extension cannot be loaded twice."""

    def __init__(self, modules: dict[str, ModuleType]) -> None:
        self._modules = modules

    def find_spec(
        self, name: str, _path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._modules else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = self._modules.pop(spec.name)
        spec.loader_state = module.__spec__
        return module

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__spec__ = module.__spec__.loader_state
        for name in [name for name in self._modules if name.startswith(module.__name__ + ".")]:
            sys.modules[name] = self._modules.pop(name)
