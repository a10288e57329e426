"""Runs two sides on given or generated inputs, and compares their outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from onnxdoctor.comparison.coverage.edits import Edited
from onnxdoctor.comparison.coverage.search import Search
from onnxdoctor.comparison.pair import Pair, on_second_side
from onnxdoctor.comparison.policy import Policy
from onnxdoctor.comparison.samples import Comparator, Trial, given_samples
from onnxdoctor.comparison.side import ModelSide, Sample
from onnxdoctor.core.comparison import Comparison, Coverage
from onnxdoctor.core.settings import Gates, Settings
from onnxdoctor.diff.running.edited import edited_in
from onnxdoctor.diff.running.feeding import Feeder
from onnxdoctor.diff.static import StaticDiff
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.inference.roles import Roles
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.execution.runner import Ending, Runner
from onnxdoctor.runtime.inputs.choose import Chooser
from onnxdoctor.runtime.inputs.samples import samples_of
from onnxdoctor.runtime.options import InputSource, Tolerance
from onnxdoctor.support.wording import quoted

# A hook that is called with the two sides while their sessions are open. The function that it
# returns is then called with the name of each given sample, just after both sides have run it.
Onlooker = Callable[[ModelSide, ModelSide], Callable[[str], None]]


@dataclass
class PairedRun:
    """The results of running both sides, whose sessions have since been closed."""

    static: StaticDiff
    pair: Pair
    feeder: Feeder
    comparator: Comparator
    sides: tuple[ModelSide, ModelSide]
    outputs: dict[str, Comparison]
    coverage: Coverage
    notes: list[str] = field(default_factory=list)

    @property
    def worst(self) -> Trial:
        assert self.comparator.worst is not None
        return self.comparator.worst

    def execution(self, side: int, sample: Sample | None = None) -> Execution:
        """Prepares one side to be run again on `sample`, by default the worst one."""
        return self.sides[side].execution(sample or self.worst.sample)

    def worst_samples(self, count: int) -> Iterator[Sample]:
        """Yields the worst sample and then the next worst of `--samples`, up to `count` in all."""
        yield self.worst.sample
        ranks, source = self.comparator.ranks, self.feeder.source
        entries = dict(samples_of(source._replace(progress=iter))) if source.samples else {}
        others = sorted(entries.keys() - {self.worst.sample.name})
        for name in islice(sorted(others, key=ranks.__getitem__, reverse=True), count - 1):
            yield Sample(name, Chooser(self.pair.a, entries[name]).first().values)

    def caveats(self) -> Iterator[str]:
        """Yields notes for the user about the inputs, and about how the sides were run."""
        sample, failure = self.worst.sample, self.worst.failure
        if failure and failure.ending is Ending.MISFIT:
            yield failure.message
        yield from (*self.feeder.notes, *self.notes)
        if made_up := self.feeder.made_up:
            yield f"only the second model takes {quoted(made_up)}, so it got generated values"
        if any(side.in_half for side in self.sides):
            yield "every float16 value is rounded between nodes, as on a GPU"
        yield from filter(None, (side.caveat for side in self.sides))
        if failure and self.feeder.source.samples:
            yield f"the sample `{sample.name}` could not be run"


def run_pair(
    static: StaticDiff,
    runners: tuple[Runner, Runner],
    source: InputSource,
    tolerance: Tolerance,
    gates: Gates,
    settings: Settings,
    onlooker: Onlooker | None = None,
) -> PairedRun:
    """Runs both sides and compares their outputs.

    Raises CannotGenerateError if an input is not given and cannot be generated.
    """
    alignment, pins = static.alignment, Pins.of(settings)
    feeder, is_one = Feeder(alignment, pins, source), runners[0].model is runners[1].model
    a = feeder.analysis
    b = a if is_one else analyse(runners[1].model, Pins(pins.dims))
    pair = Pair(a, b, tolerance, gates, settings.gates, settings.roles)
    names = {op.name: op.partner.name for op in alignment.a.outputs if op.partner}
    policies = {name: pair.policy(name, twin) for name, twin in names.items()}
    notes = []
    if not is_one and _are_quantised_alike(runners, policies.values()):
        notes.append("both are run without the optimiser, since its integer kernels round apart")
        for runner in runners:
            runner.switch(runner.backend.tuned(optimization="none"))
    ours, roles = ModelSide(runners[0], a), Roles(a, settings.roles)
    theirs = ModelSide(runners[1], b, feeds=feeder.for_second, names=names)
    with ours, theirs:
        if not is_one:  # for one model, the backends are compared as they are
            ours.as_deployed()
            theirs.as_deployed()
        comparator = Comparator(ours, theirs, policies, is_symmetric=is_one)
        search = Search(comparator, (ours, theirs), Edited() if is_one else edited_in(static))
        watch = onlooker(ours, theirs) if onlooker else lambda _: None
        if feeder.source.samples:
            search.on_given(_watched(given_samples(a, roles, feeder.source), watch))
        else:
            search.on_generated(Chooser(a, feeder.source, roles))
            watch(str(feeder.source.path))
    coverage = search.coverage()
    judged = {name: on_second_side(found) for name, found in search.outputs(coverage).items()}
    added = (op.name for op in alignment.b.outputs if op.partner is None)
    outputs = dict.fromkeys(added, Comparison(doubt="the first model does not have it"))
    for op in alignment.a.outputs:
        outputs[op.name] = judged.get(
            op.name, Comparison(doubt="the second model does not have it")
        )
    return PairedRun(static, pair, feeder, comparator, (ours, theirs), outputs, coverage, notes)


def _watched(samples: Iterable[Sample], watch: Callable[[str], None]) -> Iterator[Sample]:
    for sample in samples:
        yield sample
        watch(sample.name)


def _are_quantised_alike(runners: tuple[Runner, Runner], policies: Iterable[Policy]) -> bool:
    """Whether both models are quantised to the same degree, and would be run fully optimised.

    A harmless edit that prevents one fusion would then move the results by whole quantisation
    steps.
    """
    is_default = all(runner.backend.options.get("optimization") == "all" for runner in runners)
    are_quantised = all(any(map(is_quantised, runner.model.operators)) for runner in runners)
    return is_default and are_quantised and not any(rules.is_copy for rules in policies)
