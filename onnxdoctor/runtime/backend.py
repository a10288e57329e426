"""What every backend is. Importing one is cheap: its runtime loads only in the worker."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.runtime.messages import NodeTime, Portable

if TYPE_CHECKING:
    from onnxdoctor.runtime.values import Value

OPTIMIZATIONS = ("none", "basic", "extended", "all")
DEFAULT = "onnxruntime"
NAMES = sorted(
    path.stem for path in Path(__file__).with_name("backends").iterdir() if path.name[0].isalpha()
)


class Session(Protocol):
    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]: ...

    def time_nodes(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime]:
        """Over so many runs, after one to warm up."""


@dataclass(frozen=True, kw_only=True)
class Backend(ABC):
    """A subclass is a frozen dataclass too. Its fields are the options that it takes.

    The command line sets those named `provider`, `optimization` and `threads`, where they exist.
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


def backend_named(name: str = DEFAULT) -> Backend:
    found: Backend = import_module(f"onnxdoctor.runtime.backends.{name}").BACKEND
    return found
