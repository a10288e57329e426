"""What every backend is. Importing one is cheap: its runtime loads only in the worker."""

from __future__ import annotations

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.runtime.worker.messages import NodeTime, Portable
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, series

if TYPE_CHECKING:
    from onnxdoctor.runtime.values import Value

OPTIMIZATIONS = ("none", "basic", "extended", "all")
DEFAULT = "onnxruntime"
NAMES = sorted(
    path.stem.replace("_", "-")
    for path in Path(__file__).with_name("backends").iterdir()
    if path.name[0].isalpha()
)


class Session(Protocol):
    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]: ...

    def time_runs(self, feeds: Mapping[str, Value], runs: int) -> list[float]:
        """The seconds of each."""
        ends = [time.perf_counter()]
        for _ in range(runs):
            self.run(feeds)
            ends.append(time.perf_counter())
        return [end - start for start, end in pairwise(ends)]

    def time_nodes(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime]:
        """Over so many runs, after one to warm up. Empty if the runtime has no profiler."""


@dataclass(frozen=True, kw_only=True)
class Backend(ABC):
    """A subclass is a frozen dataclass too. Its fields are the options that it takes.

    The command line sets those named `release`, `provider`, `optimization` and `threads`, where
    they exist.
    """

    name: ClassVar[str]  # as --backend takes it, and that of its folder in `backends/`
    custom_ops: tuple[Path, ...] = ()

    @abstractmethod
    def __str__(self) -> str:
        """How a report calls it."""

    @abstractmethod
    def open(self, model: Portable) -> Session:
        """In the worker. Raises DoctorError for wrong usage, and anything else to refuse."""

    @property
    def spelled(self) -> str:
        """As --backend takes it."""
        release = self.options.get("release")
        return f"{self.name}=={release}" if release else self.name

    @property
    def is_ready(self) -> bool:
        """Whether its runtime is on this machine."""
        return True

    def fetch(self) -> None:  # noqa: B027 - most have nothing to fetch
        """Only for a backend that the user has named. Raises DoctorError."""

    def require_ready(self) -> None:
        if not self.is_ready:  # as on a cluster, whose machines have caches of their own
            raise DoctorError(f"`{self.spelled}` has not been fetched on the machine that runs it")

    @property
    def target(self) -> TargetName | None:
        """What `check` can foresee its refusals by."""
        return None

    @property
    def widens_float16(self) -> bool:
        """Whether it computes float16 in float32, which hides an overflow."""
        return False

    @property
    def keeps_its_memory(self) -> bool:
        """Whether a session holds on to the most memory that a run has needed."""
        return False

    @property
    def options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def optimisation_level(self) -> int:
        return OPTIMIZATIONS.index(self.options.get("optimization", "none"))

    def tuned(self, **options: Any) -> Self:
        """With those of these options that it takes."""
        return replace(self, **{key: options[key] for key in options.keys() & self.options.keys()})


def backend_named(spelled: str = DEFAULT) -> Backend:
    """As in `reference` or `onnxruntime==1.17`. Raises DoctorError."""
    name, has_release, release = spelled.partition("==")
    if name not in NAMES:
        hint = did_you_mean(name, NAMES) or f"; choose {series(NAMES, 'or')}"
        raise DoctorError(f"`{spelled}` is not a backend{hint}")
    found: Backend = import_module(f"onnxdoctor.runtime.backends.{name}".replace("-", "_")).BACKEND
    if has_release and "release" not in found.options:
        raise DoctorError(f"`{name}` takes no release: the one that is installed is used")
    if has_release and not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){1,2}", release):
        raise DoctorError(f"`{release}` is not a release; write it as in {name}==1.22")
    return found.tuned(release=release or None)
