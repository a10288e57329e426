"""A rule is one file in `rules/<family>/`: its docstring is its page, and `RULE` the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from onnxdoctor.diagnostics import Severity
from onnxdoctor.model.tensors import Stored, stored_tensors

if TYPE_CHECKING:
    from onnxdoctor.inference.analysis import Analysis
    from onnxdoctor.model.findings import Finding
    from onnxdoctor.model.graph import Model
    from onnxdoctor.settings import Settings

ERROR, WARNING, INFO = Severity.ERROR, Severity.WARNING, Severity.INFO


@dataclass
class Subject:
    """The model under examination."""

    analysis: Analysis
    settings: Settings

    @property
    def model(self) -> Model:
        return self.analysis.model

    @cached_property
    def tensors(self) -> list[Stored]:
        return list(stored_tensors(self.model))

    @cached_property
    def external_tensors(self) -> list[Stored]:
        return [stored for stored in self.tensors if stored.has_external_data]

    @cached_property
    def is_connected(self) -> bool:
        """Whether every name that is read has one definition. If not, "unused" means little."""
        roots = (self.model.main, *self.model.bodies)
        return not any(r.captured for r in roots) and not any(
            g.redefinitions for g in self.model.graphs
        )


@dataclass(frozen=True)
class Rule:
    severity: Severity
    check: Callable[[Subject], Iterable[Finding]] | None = None  # None if found elsewhere
    fix: Callable[[Subject, Sequence[Finding]], None] | None = None
    safe: bool = True  # the fix cannot change what a working model computes
    with_infer: bool = False  # `infer` runs the check too, since it explains unknown types
