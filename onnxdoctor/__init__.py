"""A doctor for ONNX models.

Names are imported when first used, so that `onnxdoctor --help` does not pay for onnx.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from onnxdoctor.api.check import CheckResult, check
    from onnxdoctor.api.compare_torch import TorchResult, compare_torch
    from onnxdoctor.api.diff import DiffResult, diff
    from onnxdoctor.api.infer import InferResult, infer, infer_function
    from onnxdoctor.api.reduce import ReduceResult, reduce
    from onnxdoctor.api.repair import RepairResult, repair
    from onnxdoctor.api.run import RunResult, run
    from onnxdoctor.core.comparison import Comparison
    from onnxdoctor.core.diagnostics import Diagnostic, Location, Severity, Status
    from onnxdoctor.core.valuetypes import MapType, OptionalType, SequenceType, TensorType
    from onnxdoctor.support.errors import DoctorError

__all__ = [
    "CheckResult",
    "Comparison",
    "Diagnostic",
    "DiffResult",
    "DoctorError",
    "InferResult",
    "Location",
    "MapType",
    "OptionalType",
    "ReduceResult",
    "RepairResult",
    "RunResult",
    "SequenceType",
    "Severity",
    "Status",
    "TensorType",
    "TorchResult",
    "check",
    "compare_torch",
    "diff",
    "infer",
    "infer_function",
    "reduce",
    "repair",
    "run",
]
_HOMES = {
    "api.check": ("CheckResult", "check"),
    "api.compare_torch": ("TorchResult", "compare_torch"),
    "api.diff": ("DiffResult", "diff"),
    "api.infer": ("InferResult", "infer", "infer_function"),
    "api.reduce": ("ReduceResult", "reduce"),
    "api.repair": ("RepairResult", "repair"),
    "api.run": ("RunResult", "run"),
    "core.comparison": ("Comparison",),
    "core.diagnostics": ("Diagnostic", "Location", "Severity", "Status"),
    "core.valuetypes": ("MapType", "OptionalType", "SequenceType", "TensorType"),
    "support.errors": ("DoctorError",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Importing the package `onnxdoctor.diff` must not hide the function of that name."""
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
