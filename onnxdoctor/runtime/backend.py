"""The interface of a backend: a runtime that can execute a model, with its options.

A backend's module is cheap to import, because its runtime is loaded only in the worker process.
"""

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
        """Runs the model `runs` times, and returns the seconds that each run took."""
        ends = [time.perf_counter()]
        for _ in range(runs):
            self.run(feeds)
            ends.append(time.perf_counter())
        return [end - start for start, end in pairwise(ends)]

    def time_nodes(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime]:
        """Returns each node's mean time over `runs` runs, after one run to warm up.

        The list is empty if the runtime has no profiler.
        """


@dataclass(frozen=True, kw_only=True)
class Backend(ABC):
    """A runtime with its options. Each subclass is a frozen dataclass, with a field per option.

    The command line sets the fields `release`, `provider`, `optimization` and `threads`, if the
    subclass has them.
    """

    name: ClassVar[str]  # as --backend takes it; its folder in `backends/` has the same name
    custom_ops: tuple[Path, ...] = ()

    @abstractmethod
    def __str__(self) -> str:
        """Returns the name by which a report calls this backend."""

    @abstractmethod
    def open(self, model: Portable) -> Session:
        """Loads the model into a new session. This is called in the worker process.

        Raises DoctorError for wrong usage. Any other exception means that the runtime refuses the
        model.
        """

    @property
    def spelled(self) -> str:
        """The name with its release, as --backend takes it: `onnxruntime==1.17`."""
        release = self.options.get("release")
        return f"{self.name}=={release}" if release else self.name

    @property
    def is_ready(self) -> bool:
        """Whether the runtime can be used without being fetched first."""
        return True

    def fetch(self) -> None:  # noqa: B027 - most have nothing to fetch
        """Downloads the runtime if it is missing. Raises DoctorError if that fails.

        Call this only for a backend that the user has named: nothing is downloaded unasked.
        """

    def require_ready(self) -> None:
        if not self.is_ready:  # each machine of a cluster has its own cache of runtimes
            raise DoctorError(f"`{self.spelled}` has not been fetched on the machine that runs it")

    @property
    def target(self) -> TargetName | None:
        """The `check --target` that predicts which models this backend refuses, if there is one."""
        return None

    @property
    def widens_float16(self) -> bool:
        """Whether the runtime computes float16 nodes in float32, which hides an overflow."""
        return False

    @property
    def keeps_its_memory(self) -> bool:
        """Whether a session keeps its peak memory after a run, so that it can be measured."""
        return False

    @property
    def options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def optimisation_level(self) -> int:
        return OPTIMIZATIONS.index(self.options.get("optimization", "none"))

    def tuned(self, **options: Any) -> Self:
        """Returns a copy with these options set. Options that this backend lacks are ignored."""
        return replace(self, **{key: options[key] for key in options.keys() & self.options.keys()})


def backend_named(spelled: str = DEFAULT) -> Backend:
    """Returns the backend for a name such as `reference` or `onnxruntime==1.17`.

    Raises DoctorError for an unknown name, or for a release that the backend cannot take.
    """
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
