"""Runs both sides on every sample. Only the figures are kept, and the worst sample's values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from onnxdoctor.comparison.scores import agreement
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.settings import Gates
from onnxdoctor.diff.accuracy.tally import OutputTally, badness, gates_of
from onnxdoctor.diff.running.paired import PairedRun
from onnxdoctor.runtime.options import InputSource


@dataclass
class Sampled:
    class_axes: Mapping[str, int]
    tallies: dict[str, OutputTally] = field(default_factory=lambda: defaultdict(OutputTally))
    ranked: list[tuple[tuple[object, ...], str, InputSource]] = field(default_factory=list)

    def run(
        self, samples: Iterable[tuple[str, InputSource]], pair: Callable[[InputSource], PairedRun]
    ) -> PairedRun:
        """Gives the worst. A sample that cannot be run ends it, since nothing can pass then."""
        worst: tuple[tuple[bool, bool, float] | tuple[()], PairedRun] | None = None
        for name, source in samples:
            paired = pair(source)
            outputs = self._scored(paired)
            if paired.feeds.misfit or any(outcome.failure for outcome in paired.outcomes):
                self.tallies = {n: OutputTally({name: found}) for n, found in outputs.items()}
                paired.notes += [f"the sample `{name}` could not be run"] * bool(name)
                self.ranked.clear()
                return paired
            for output, found in outputs.items():
                self.tallies[output].samples[name] = found
            self.ranked.append(
                (rank := max(map(badness, outputs.values()), default=()), name, source)
            )
            worst = (rank, paired) if worst is None or rank > worst[0] else worst
        self.ranked.sort(key=lambda entry: entry[0], reverse=True)
        assert worst is not None
        return worst[1]

    def _scored(self, paired: PairedRun) -> dict[str, Comparison]:
        outputs, (ours, theirs) = paired.outputs, paired.outcomes
        for op in paired.weights.alignment.a.outputs:
            if op.partner and op.name in self.class_axes and outputs[op.name].is_measured:
                a, b = ours.values[op.name], theirs.values[op.partner.name]
                if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
                    found = agreement(b, a, self.class_axes[op.name])
                    outputs[op.name] = replace(outputs[op.name], agreement=found)
        return outputs

    def outputs(self, given: Gates, configured: Mapping[str, Gates]) -> dict[str, Comparison]:
        """Where only configuration has gates, an output that has none keeps its tolerance."""
        gates = {name: gates_of(name, given, configured) for name in self.tallies}
        return {
            name: tally.total() if gates[name] == Gates() else tally.ruled(gates[name])
            for name, tally in self.tallies.items()
        }
