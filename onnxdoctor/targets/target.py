"""What every target is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.values import Scope
from onnxdoctor.model.release_table import Release


class Concern(Enum):
    """Each has its rule."""

    VERSION = auto()
    REFUSAL = auto()  # measured on the real runtime
    DOUBT = auto()  # a refusal that is only documented, or that depends on more than the model
    FALLBACK = auto()
    SUMMARY = auto()


class Stamp(NamedTuple):
    domain: str | None  # None for the IR version
    version: int


class Remark(NamedTuple):
    concern: Concern
    message: str
    help: str | None = None
    visit: Visit | None = None
    marked: int | None = None  # the input at fault
    value: str | None = None
    basis: str | None = None  # what a doubt or a fall-back rests on
    unchecked: str | None = None
    stamp: Stamp | None = None  # the nearest that the target takes, where the model's is not
    needs_one_file: bool = False  # it is about external data


def not_checked(what: str, why: str, visit: Visit | None = None) -> Remark:
    return Remark(Concern.SUMMARY, f"{what} not checked: {why}", visit=visit, unchecked=what)


class Target(ABC):
    label: str

    def __init__(self, name: TargetName, custom_ops: Sequence[Path]) -> None:
        self.name, self.custom_ops = name, custom_ops
        self.wanted = Release(*name.version) if name.version else None
        self._judged: dict[Scope, list[Remark]] = {}

    @abstractmethod
    def judge(self, analysis: Analysis) -> Iterator[Remark]: ...

    def remarks(self, analysis: Analysis, concern: Concern) -> list[Remark]:
        """A node of a function is judged in each call, and named once."""
        if analysis.main not in self._judged:
            self._judged[analysis.main] = list(self.judge(analysis))
        first: dict[object, Remark] = {}
        for remark in self._judged[analysis.main]:
            if remark.concern is concern:
                at = remark.visit.node if remark.visit and not remark.unchecked else remark
                first.setdefault(at, remark)
        return list(first.values())


def target_for(name: TargetName, custom_ops: Sequence[Path] = ()) -> Target:
    module = import_module(f"onnxdoctor.targets.runtimes.{name.runtime}".replace("-", "_"))
    found: Target = module.TARGET(name, custom_ops)
    return found
