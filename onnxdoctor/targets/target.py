"""What every target is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.model import schemas
from onnxdoctor.model.graph import Model, Node


class Versions(NamedTuple):
    ir: int
    opset: int
    ml: int

    @staticmethod
    def of(model: Model) -> Versions:
        return Versions(
            model.proto.ir_version, model.opsets.get("", 0), model.opsets.get(schemas.ML, 0)
        )


class Obstacle(NamedTuple):
    """Why a node does not load."""

    message: str  # it follows the target's label
    help: str
    marked: int | None = None  # the input at fault


class Target(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def newest(self) -> Versions | None:
        """The newest that it loads, if that is known."""

    def oldest_for(self, needed: Versions) -> str | None:
        """The first release that loads these."""

    def obstacles(self, analysis: Analysis) -> Iterator[tuple[Visit, Obstacle]]: ...

    def unchecked(self, analysis: Analysis) -> Iterator[tuple[str, Node | None]]:
        """What `obstacles` could not judge."""


def target_for(name: TargetName, custom_ops: Sequence[Path] = ()) -> Target:
    module = import_module(f"onnxdoctor.targets.runtimes.{name.runtime}".replace("-", "_"))
    found: Target = module.TARGET(name, custom_ops)
    return found
