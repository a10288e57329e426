"""The names of the runtimes and providers that a model can be held to."""

from typing import NamedTuple

from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean

CPU = "CPUExecutionProvider"
_PROVIDERS = (
    "CPU CUDA Tensorrt NvTensorRTRTX Dml CoreML OpenVINO ROCM MIGraphX QNN Nnapi Xnnpack WebGpu Js "
    "WebNN Dnnl ACL ArmNN CANN VitisAI VSINPU Rknpu SNPE Azure"
)
_SUFFIX = "ExecutionProvider"


class TargetName(NamedTuple):
    runtime: str
    version: tuple[int, int] | None = (
        None  # None for the installed onnxruntime, or the newest known
    )
    provider: str = CPU  # empty for a runtime that has none

    def __str__(self) -> str:
        version = "=={}.{}".format(*self.version) if self.version else ""
        return f"{self.runtime}{version}:{self.provider}".removesuffix(":")

    def is_met_by(self, actual: "TargetName | None") -> bool:
        """A name without a version is met by any release."""
        return actual is not None and self in (actual, actual._replace(version=None))


def provider_name(text: str) -> str:
    """`cuda` as `CUDAExecutionProvider`."""
    known = {name.lower(): name + _SUFFIX for name in _PROVIDERS.split()}
    known["directml"] = known["dml"]
    short = text.lower().removesuffix(_SUFFIX.lower())
    if short not in known and not text.endswith(_SUFFIX):
        raise DoctorError(f"`{text}` is not a provider{did_you_mean(short, _PROVIDERS.split())}")
    return known.get(short, text)
