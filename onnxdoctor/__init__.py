"""A doctor for ONNX models.

Names are imported when first used, so that `onnxdoctor --help` does not pay for onnx.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from onnxdoctor.api import check, infer, infer_function
    from onnxdoctor.diagnostics import Diagnostic, Location, Severity, Status
    from onnxdoctor.errors import DoctorError
    from onnxdoctor.results import CheckResult, InferResult
    from onnxdoctor.valuetypes import MapType, OptionalType, SequenceType, TensorType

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


def __getattr__(name: str) -> Any:
    for home in (
        ("errors", "diagnostics", "valuetypes", "results", "api") if name in __all__ else ()
    ):
        module = import_module(f"{__name__}.{home}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
