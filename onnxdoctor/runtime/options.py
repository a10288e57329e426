"""The choices for a run. Plain data, and cheap to import."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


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
    probes: bool = True
