"""The user's options for a run. They are plain data, so this module is cheap to import."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

DEFAULT_NEW_TOKENS = 128


@dataclass(frozen=True, eq=False)
class InMemory:
    """Named values from a Python program, in the place of a file."""

    name: str  # what messages call the values, as in `inputs` or `samples[3]`
    values: Mapping[str, Any]
    is_real: bool = False  # whether they were prepared from a real text, picture or recording

    def __str__(self) -> str:
        return self.name


ValueSource: TypeAlias = Path | InMemory


class InputSource(NamedTuple):
    path: ValueSource | None = None  # --inputs
    named: tuple[str, ...] = ()  # each --input, as NAME=FILE_OR_JSON
    seed: int = 0
    samples: Path | tuple[ValueSource, ...] | None = None  # --samples, in the place of `path`
    progress: Callable[[Sequence[Any]], Iterable[Any]] = iter  # wraps samples to show progress
    left_out: tuple[Path, ...] = ()  # the entries of the samples folder that hold no inputs
    texts: tuple[str, ...] = ()  # each --text
    max_new_tokens: int | None = None

    @property
    def is_given(self) -> bool:
        return bool(self.path or self.named or self.samples or self.texts)


class Tolerance(NamedTuple):
    """The user's --rtol and --atol. One that is None gets the default for the element type."""

    rtol: float | None = None
    atol: float | None = None


class Watch(NamedTuple):
    """What `run` should examine besides the model's outputs."""

    expect: ValueSource | None = None
    tolerance: Tolerance = Tolerance()
    trace: tuple[str, ...] | None = None  # the filters of a trace; None for no trace
    profile: tuple[int, int] | None = None  # the numbers of warm-up runs and of timed runs
    probes: bool = True
    in_float16: bool = False  # --precision float16
