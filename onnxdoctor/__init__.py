"""A doctor for ONNX models.

Names are imported when first used, so that `onnxdoctor --help` does not pay for onnx.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from onnxdoctor.api import check, infer, infer_function
    from onnxdoctor.core.diagnostics import Diagnostic, Location, Severity, Status
    from onnxdoctor.core.inferred import InferResult
    from onnxdoctor.core.results import CheckResult
    from onnxdoctor.core.valuetypes import MapType, OptionalType, SequenceType, TensorType
    from onnxdoctor.support.errors import DoctorError

__all__ = [
    "CheckResult",
    "Diagnostic",
    "DoctorError",
    "InferResult",
    "Location",
    "MapType",
    "OptionalType",
    "SequenceType",
    "Severity",
    "Status",
    "TensorType",
    "check",
    "infer",
    "infer_function",
]
_HOMES = (
    "support.errors",
    "core.diagnostics",
    "core.valuetypes",
    "core.results",
    "core.inferred",
    "api",
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        module = import_module(f"{__name__}.{home}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
