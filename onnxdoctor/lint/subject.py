"""What a rule's check is given."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.dataflow import Influence, in_main, influences
from onnxdoctor.inference.roles import Roles
from onnxdoctor.inference.values import Value
from onnxdoctor.model.graph import Model
from onnxdoctor.model.tensors import Stored, Whole, parts_of, whole_tensors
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
    def inner_influences(self) -> dict[Value, frozenset[Influence]]:
        """For each value, the inputs that it depends on."""
        return influences(self.analysis)

    @cached_property
    def influences(self) -> dict[str, frozenset[Influence]]:
        """For each output, the inputs that it depends on."""
        found = in_main(self.analysis, self.inner_influences)
        return {name: found.get(name, frozenset()) for name in self.model.main.outputs}

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.analysis, self.settings.roles)

    @cached_property
    def targets(self) -> list[Target]:
        return [target_for(name, self.settings.custom_ops) for name in self.settings.targets]

    @cached_property
    def whole_tensors(self) -> list[Whole]:
        return list(whole_tensors(self.model))

    @cached_property
    def tensors(self) -> list[Stored]:
        return list(parts_of(self.whole_tensors))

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

    @cached_property
    def is_sound(self) -> bool:
        """Whether inference went through it all. If not, what it seems to compute means little."""
        failed = any(finding.rule.severity is Severity.ERROR for finding in self.analysis.findings)
        return (
            self.is_connected
            and not failed
            and not any(graph.cycles for graph in self.model.graphs)
        )
