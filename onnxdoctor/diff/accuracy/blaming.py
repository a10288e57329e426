"""Ranks the nodes of lower precision by their harm to the outputs, even inside If and Loop."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from onnxdoctor.comparison.policy import Policy
from onnxdoctor.comparison.side import Sample
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.diff import static
from onnxdoctor.diff.accuracy import sensitivity
from onnxdoctor.diff.accuracy.causes import causes
from onnxdoctor.diff.accuracy.sensitivity import Onward, Suspect
from onnxdoctor.diff.flow import Op
from onnxdoctor.diff.results import Cost, Sensitivity
from onnxdoctor.diff.running.locating import Survey
from onnxdoctor.diff.running.paired import PairedRun
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.cost.modules import module_of
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.runtime.stepping.opening import opened

MAX_EXPLAINED = 5  # how many of the costliest nodes are examined for a cause

Place = TypeVar("Place", bound=Node | Graph | None)


@dataclass
class Blaming:
    paired: PairedRun
    outputs: Mapping[str, Policy]  # the outputs on which the harm is measured
    onward: Onward | None
    progress: Callable[[str], None]
    survey: Survey | None = None  # an earlier survey of the unflattened models, to reuse
    # The original of each node in the flattened models.
    _origins: dict[Node, Node] = field(default_factory=dict)

    def rank(self, *, with_causes: bool) -> tuple[Sensitivity, list[Finding]]:
        """Ranks the nodes, and with `with_causes` looks for why the costliest lose accuracy.

        Raises CannotWatchError if the inner values cannot be computed.
        """
        samples = [*self.paired.worst_samples(sensitivity.MAX_SAMPLES)]
        survey, samples, self._origins, own = self._surveyed(samples)
        if not (suspects := self._by_origin(sensitivity.suspects_of(survey))):
            return Sensitivity(), []
        fed = [(sample, self.paired.sides[1].feeds(sample.feeds)) for sample in samples]
        harms, runs = sensitivity.rank(
            survey, suspects, fed, self.outputs, self.onward, self.progress
        )
        total = sum(harms.values())
        singles = sorted((g for g in harms if len(g) == 1 and total), key=lambda g: -harms[g])
        costs = tuple(self._cost(suspects[n], harms[n,] / total) for (n,) in singles)
        costliest = [suspects[n] for (n,) in singles[: MAX_EXPLAINED if with_causes else 0]]
        found = {
            (at := self._origin(f.at)): replace(f, at=at) for f in causes(costliest, survey.b, own)
        }
        return Sensitivity(costs, len(suspects), runs, total), [*found.values()]

    def _surveyed(
        self, samples: list[Sample]
    ) -> tuple[Survey, list[Sample], dict[Node, Node], int]:
        """Surveys the two models, with their If and Loop nodes flattened as most samples run them.

        Gives the survey, the samples that take those branches and trip counts, the original of each
        flattened node, and the second model's number of nodes before the survey added any.
        """
        paired = self.paired
        a, b = (paired.execution(end).unoptimised() for end in (0, 1))
        flat_a = opened(a, [sample.feeds for sample in samples])
        samples = [samples[n] for n in flat_a.taken]
        flat_b = opened(b, [paired.sides[1].feeds(sample.feeds) for sample in samples])
        samples, count = [samples[n] for n in flat_b.taken], len(flat_b.model.main.nodes)
        if flat_a.model is a.model and flat_b.model is b.model:
            made = self.survey or Survey(paired.static.weights, a, b, paired.pair, self.outputs)
            return made, samples, {}, count
        a, b = (
            paired.execution(end, samples[0]).unoptimised()._replace(model=flat.model)
            for end, flat in enumerate((flat_a, flat_b))
        )
        pair = replace(paired.pair, a=analyse(a.model), b=analyse(b.model))
        survey = Survey(static.compare(a.model, b.model).weights, a, b, pair, self.outputs)
        return survey, samples, {**flat_a.origins, **flat_b.origins}, count

    def _origin(self, at: Place) -> Place:
        return cast("Place", self._origins.get(at, at)) if isinstance(at, Node) else at

    def _by_origin(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """Merges the copies of a node in an unrolled Loop into one suspect."""
        found: dict[object, Suspect] = {}
        for a, b, points in suspects:
            found.setdefault(self._origin(a.node) or a, Suspect(a, b, [])).points.extend(points)
        return [*found.values()]

    def _cost(self, suspect: Suspect, share: float) -> Cost:
        def place(op: Op) -> Location:
            return self._origins[op.node].location() if op.node in self._origins else op.location()

        node = self._origin(suspect.a.node)
        module = ".".join(module_of(node)) if node else ""
        return Cost(place(suspect.a), place(suspect.b), share, module or None)
