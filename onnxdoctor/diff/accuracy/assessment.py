"""All that is learnt by running two models: the verdicts, and who is to blame."""

from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from onnxdoctor.comparison.pair import Judge
from onnxdoctor.comparison.scores import class_axes
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.settings import Gates, Settings, StatedRoles
from onnxdoctor.diff.accuracy import sensitivity
from onnxdoctor.diff.accuracy.causes import causes
from onnxdoctor.diff.accuracy.sampling import Sampled
from onnxdoctor.diff.accuracy.tally import gates_of
from onnxdoctor.diff.results import Sensitivity
from onnxdoctor.diff.running.feeding import Feeder
from onnxdoctor.diff.running.locating import Survey
from onnxdoctor.diff.running.measuring import CannotWatchError
from onnxdoctor.diff.running.paired import PairedRun, Pairing
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.inference.roles import Roles
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.samples import samples_of

MAX_EXPLAINED = 5  # of the costliest nodes


@dataclass
class Assessment:
    paired: PairedRun  # on the worst sample
    outputs: dict[str, Comparison]
    _sampled: Sampled
    _feeder: Feeder
    _roles: StatedRoles
    causes: list[Finding] = field(default_factory=list)  # in the second model

    def sensitivity(self) -> Sensitivity:
        """After `paired.explain`, whose measurements it shares."""
        paired, is_wrong = self.paired, False in (c.match for c in self.outputs.values())
        is_wanted = (is_wrong or self._feeder.source.samples) and self._sampled.ranked
        if not is_wanted or not _is_coarser(paired.judge):
            return Sensitivity()
        others = (next(self._feeder.attempts(source)) for *_, source in self._sampled.ranked[1:])
        samples = chain([paired.feeds], others)
        sides, judged = (paired.a.unoptimised(), paired.b.unoptimised()), self._judged()
        try:
            survey = paired.survey or Survey(paired.weights, *sides, paired.judge, judged)
            if not judged or not (suspects := sensitivity.suspects_of(survey)):
                return Sensitivity()
            found = sensitivity.rank(survey, suspects, samples, judged)
            costliest = [cost.b for cost in found.costs[:MAX_EXPLAINED]] if is_wrong else []
            own = len(paired.b.model.main.nodes)  # the survey may have added some
            self.causes += causes(
                [s for s in suspects if s.b.location() in costliest], survey.b, own
            )
        except CannotWatchError as error:
            paired.notes.append(f"the nodes could not be ranked: {error}")
            return Sensitivity()
        return found

    def _judged(self) -> dict[str, int | None]:
        """The outputs that fail, or else all. Scores come first, and KV caches last."""
        axes = self._sampled.class_axes
        caches = {
            cache.present for cache in Roles(self.paired.judge.analyses[0], self._roles).caches
        }
        measured = [name for name, found in self.outputs.items() if found.is_measured]
        names = [name for name in measured if self.outputs[name].match is False] or measured
        names = [n for n in names if n in axes] or [n for n in names if n not in caches] or names
        return {name: axes.get(name) for name in names}


def assess(pairing: Pairing, feeder: Feeder, gates: Gates, settings: Settings) -> Assessment:
    sampled = Sampled(scored_outputs(feeder.analysis, gates, settings))
    with pairing:
        paired = sampled.run(samples_of(feeder.source), partial(pairing.run, feeder))
    paired.notes += filter(None, [pairing.doubt])
    return Assessment(
        paired, sampled.outputs(gates, settings.gates), sampled, feeder, settings.roles
    )


def scored_outputs(analysis: Analysis, gates: Gates, settings: Settings) -> dict[str, int]:
    """The class axis of each output that holds scores."""
    outputs = analysis.model.main.outputs
    stated = [n for n in outputs if gates_of(n, Gates(), settings.gates).min_top1 is not None]
    axes = class_axes(analysis, [n for n in stated if n in settings.gates])
    if not axes and (stated or gates.min_top1 is not None):  # the user says that there are scores
        return class_axes(analysis, outputs[:1])
    return axes


def _is_coarser(judge: Judge) -> bool:
    """Whether the second side has more quantised nodes, or more values of 16 bits."""

    def coarseness(end: int) -> tuple[int, int]:
        used = judge.precisions[end].values()
        halves = sum(bool(types & {"float16", "bfloat16"}) for types in used)
        return sum(map(is_quantised, judge.analyses[end].model.nodes)), halves

    return any(ours < theirs for ours, theirs in zip(coarseness(0), coarseness(-1), strict=True))
