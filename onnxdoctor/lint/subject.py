"""What a rule's check is given."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model.graph import Model
from onnxdoctor.model.tensors import Stored, stored_tensors
from onnxdoctor.targets.target import Target, target_for


@dataclass
class Subject:
    """The model under examination."""

    analysis: Analysis
    settings: Settings

    @property
    def model(self) -> Model:
        return self.analysis.model

    @cached_property
    def targets(self) -> list[Target]:
        return [target_for(name, self.settings.custom_ops) for name in self.settings.targets]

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
