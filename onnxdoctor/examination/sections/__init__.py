"""The sections of `run`'s report that take a measurement of their own. Each is one file here.

A file defines a frozen dataclass that derives from `RunSection`, and nothing else needs to change.
Its fields become keys of the model's JSON entry and of the schema, and `describe` gives what the
terminal, Markdown and HTML draw. The sections are shown in the order of their files' names.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from onnxdoctor.core.sections import Section
    from onnxdoctor.examination.state import Examination, Setup


class RunSection(ABC):
    @classmethod
    @abstractmethod
    def measure(cls, setup: Setup, found: Examination) -> Self | None:
        """Takes the measurement, or gives None if it was not asked for or does not apply.

        `found` has the inputs and the outputs of the run, and takes any findings.
        """

    @abstractmethod
    def describe(self) -> Iterable[Section]:
        """What the reports for people show."""


@cache
def kinds() -> list[type[RunSection]]:
    modules = [import_module(f"{__name__}.{m.name}").__name__ for m in iter_modules(__path__)]
    found = (kind for kind in RunSection.__subclasses__() if kind.__module__ in modules)
    return sorted(found, key=lambda kind: kind.__module__)


def measure_all(setup: Setup, found: Examination) -> tuple[RunSection, ...]:
    sections = []
    for kind in kinds():
        setup.runner.restart_clock()  # the probes may have used up the time limit
        if measured := kind.measure(setup, found):
            sections.append(measured)
    return tuple(sections)
