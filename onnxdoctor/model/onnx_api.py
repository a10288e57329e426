"""The one door to onnx on the static path.

`import onnx` takes most of a second, nearly all of it for numpy and ml_dtypes, which `check` and
`infer` do not need. They need two of its submodules: the protobuf classes and the C++ extension.
Those are loaded here without the package's `__init__`, and handed over to the package if anyone
imports it later. If onnx's layout ever changes, the plain import takes over.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

PLAIN_IMPORT = "ONNXDOCTOR_PLAIN_IMPORT"
_PARTS = ("onnx.onnx_ml_pb2", "onnx.onnx_cpp2py_export")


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


def _load_without_package() -> list[ModuleType] | None:
    spec = find_spec("onnx")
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


def _load() -> list[ModuleType]:
    shortcut = "onnx" not in sys.modules and not os.environ.get(PLAIN_IMPORT)
    if shortcut and (parts := _load_without_package()):
        return parts
    onnx = import_module("onnx")
    return [onnx, onnx.onnx_cpp2py_export]


if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as pb

    native: Any
else:
    pb, native = _load()

__all__ = ["infer_node", "native", "pb"]


def infer_node(
    schema: Any,
    node: pb.NodeProto,
    types: dict[str, pb.TypeProto],
    data: dict[str, pb.TensorProto],
) -> dict[str, pb.TypeProto]:
    """onnx's own inference for one node. Raises whatever onnx raises."""
    if "onnx" not in sys.modules:
        try:
            found = schema._infer_node_outputs(
                node.SerializeToString(),
                {name: value.SerializeToString() for name, value in types.items()},
                {name: value.SerializeToString() for name, value in data.items()},
                {},
                {schema.domain: schema.since_version},
                pb.IR_VERSION,
            )
            return {name: pb.TypeProto.FromString(value) for name, value in found.items()}
        except (AttributeError, TypeError):
            pass  # the private entry point has changed
    from onnx.shape_inference import infer_node_outputs

    opset = pb.OperatorSetIdProto(domain=schema.domain, version=schema.since_version)
    return infer_node_outputs(schema, node, types, data, opset_imports=[opset])
