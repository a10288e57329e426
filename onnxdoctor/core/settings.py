"""The choices that apply to one model, from wherever they came."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean

DEFAULT_TIMEOUT = 120.0  # seconds

CPU = "CPUExecutionProvider"
_PROVIDERS = (
    "CPU CUDA Tensorrt NvTensorRTRTX Dml CoreML OpenVINO ROCM MIGraphX QNN Nnapi Xnnpack WebGpu Js "
    "WebNN Dnnl ACL ArmNN CANN VitisAI VSINPU Rknpu SNPE Azure"
)
_SUFFIX = "ExecutionProvider"


class Selection(NamedTuple):
    """One layer of rule selection: a configuration file, or the command line."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()


class TargetName(NamedTuple):
    runtime: str
    version: tuple[int, int] | None = None  # None for the installed build
    provider: str = CPU

    def __str__(self) -> str:
        version = "=={}.{}".format(*self.version) if self.version else ""
        return f"{self.runtime}{version}:{self.provider}"


def provider_name(text: str) -> str:
    """`cuda` as `CUDAExecutionProvider`."""
    known = {name.lower(): name + _SUFFIX for name in _PROVIDERS.split()}
    short = text.lower().removesuffix(_SUFFIX.lower())
    if short not in known and not text.endswith(_SUFFIX):
        raise DoctorError(f"`{text}` is not a provider{did_you_mean(short, _PROVIDERS.split())}")
    return known.get(short, text)


@dataclass(frozen=True)
class Settings:
    selection: tuple[Selection, ...] = ()
    severity: Mapping[str, Severity] = field(default_factory=dict)  # by rule or family
    per_node_ignores: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    dims: Mapping[str, int] = field(default_factory=dict)
    input_shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    target: TargetName | None = None
    weights: bool = False
    ignore_declared: bool = False
    custom_ops: tuple[Path, ...] = ()  # only ever from the command line or the API
    fail_on: Severity = Severity.ERROR


def parse_shape(text: str) -> tuple[int, ...]:
    """`1x3x224x224`; nothing for a scalar."""
    parts = re.split(r"\s*[xX×,]\s*", text.strip().strip("[]()").strip())
    if parts == [""]:
        return ()
    if not all(re.fullmatch(r"[0-9]{1,18}", part) for part in parts):
        raise DoctorError(f"`{text}` is not a shape; write sizes of 0 or more, as in 1x3x224x224")
    return tuple(map(int, parts))
