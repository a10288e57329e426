"""The choices for a run. Plain data, and cheap to import."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class InputSource(NamedTuple):
    path: Path | None = None  # --inputs
    named: tuple[str, ...] = ()  # each --input, as NAME=FILE_OR_JSON
    seed: int = 0
    samples: Path | None = None  # --samples, in the place of `path`
    progress: Callable[[Sequence[Path]], Iterable[Path]] = iter  # shows how far they have got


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
    in_float16: bool = False  # --precision float16
