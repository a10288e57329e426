"""The choices for a run. Plain data, and cheap to import."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

ONNXRUNTIME, REFERENCE = BACKENDS = ("onnxruntime", "reference")
OPTIMIZATIONS = ("none", "basic", "extended", "all")
CPU = "CPUExecutionProvider"


class Backend(NamedTuple):
    """All but `name` and `custom_ops` are onnxruntime's alone."""

    name: str = ONNXRUNTIME
    provider: str = CPU
    optimization: str = "all"
    threads: int = 0  # 0 leaves it to onnxruntime
    disabled_passes: tuple[str, ...] = ()  # optimisers and rewrite rules, as in "DivMulFusion"
    custom_ops: tuple[Path, ...] = ()

    def __str__(self) -> str:
        if self.name == REFERENCE:
            return "the reference evaluator"
        provider = self.provider.removesuffix("ExecutionProvider")
        return f"onnxruntime ({provider}, optimization {self.optimization})"


class InputSource(NamedTuple):
    path: Path | None = None  # --inputs
    named: tuple[str, ...] = ()  # each --input, as NAME=FILE_OR_JSON
    seed: int = 0


class Tolerance(NamedTuple):
    """What is None follows from the element type."""

    rtol: float | None = None
    atol: float | None = None


class Watch(NamedTuple):
    """What `run` looks at, beyond the outputs."""

    expect: Path | None = None
    tolerance: Tolerance = Tolerance()
    trace: tuple[str, ...] | None = None  # the filters of a trace; None for no trace
    profile: tuple[int, int] | None = None  # the runs to warm up with, and those to time
