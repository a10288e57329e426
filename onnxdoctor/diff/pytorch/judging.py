"""Runs the model on what the module was given, and says whether their results agree."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.policy import FLOAT32, MAX_RERUNS, Policy, coarsest
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import Sample, Side, StoredSide, Values
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.settings import Gates
from onnxdoctor.diff.pytorch import noise, wiring
from onnxdoctor.diff.pytorch.sizing import Variant
from onnxdoctor.diff.pytorch.source import Arrays, ModuleError, SourceModule
from onnxdoctor.diff.pytorch.torch_api import Observing
from onnxdoctor.diff.pytorch.wiring import Wires
from onnxdoctor.examination.outcomes import Match
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model.arrays import Array
from onnxdoctor.runtime.execution.runner import Outcome, Runner
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import Failure

DRAWS = 3  # runs of the module with other seeds, to see whether its result is random


@dataclass
class Compared:
    """The results of the module and of the model on one set of inputs, and how they compare."""

    variant: Variant
    results: Arrays  # the module's results, by path
    outputs: Arrays = field(default_factory=dict)
    wires: Wires = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)  # by output
    failure: Failure | None = None

    @property
    def differing(self) -> list[str]:
        return [name for name, found in self.comparisons.items() if found.match is False]

    @property
    def match(self) -> Match:
        if self.failure or self.differing:
            return Match.FAILS if self.failure else Match.DIFFERS
        is_any = any(found.match for found in self.comparisons.values())
        return Match.MATCHES if is_any else Match.NOT_COMPARED


@dataclass
class ModuleSide(Side):
    """The module on one set of inputs, with its results under the names of the model's outputs."""

    source: SourceModule
    run_of: Compared
    step: float  # the size of rounding in the coarsest type of the model
    telling_part: Callable[[Array], Array]

    def _named(self, results: Arrays) -> dict[str, Value]:
        return {
            name: self.telling_part(results[path])
            for name, path in self.run_of.wires.items()
            if path in results
        }

    def run(self, sample: Sample) -> Outcome:
        return Outcome(self._named(self.run_of.results))

    def again(self, count: int, *, rounding: bool) -> Iterator[dict[str, Value]]:
        """Reruns the module with other seeds, and with simulated rounding errors if `rounding`."""
        for seed in range(1, count + 1):
            with suppress(ModuleError):
                within = Observing(noise.rounding(self.step)) if rounding else None
                yield self._named(self.source.run(self.run_of.variant.changes, seed, within).arrays)

    def reruns(self, sample: Sample) -> Iterator[tuple[Values, Values]]:
        own = self.run(sample).values
        return ((other, own) for other in self.again(MAX_RERUNS, rounding=True))


@dataclass
class Export:
    """A model with the module that it was exported from."""

    source: SourceModule
    runner: Runner
    analysis: Analysis
    tolerance: Tolerance
    gates: Gates = Gates()  # noqa: RUF009 - it is immutable
    # Blanks out what must not be compared in a result of either side, such as padded positions.
    telling_part: Callable[[Array], Array] = lambda array: array

    @cached_property
    def _pair(self) -> Pair:
        return Pair(self.analysis, self.analysis, self.tolerance, self.gates)

    def policy(self, output: str) -> Policy:
        """Gives the policy for comparing an output, or an item such as `states[0]` of one.

        The model may use narrower floats than its module does.
        """
        name = output if output in self.analysis.model.main.outputs else output.partition("[")[0]
        rules = self._pair.policy(name)
        is_copy = rules.precision.is_reduced
        return replace(rules, any_width=True, is_copy=is_copy, random=(None, None))

    @cached_property
    def step(self) -> float:
        outputs = self.analysis.model.main.outputs
        return coarsest(FLOAT32, *(self.policy(name).precision for name in outputs)).step

    def compare(self, variant: Variant, results: Arrays, given: Compared | None = None) -> Compared:
        """Runs the model on the variant's inputs, and compares with the module's `results`.

        `given` is the run on the user's inputs, whose pairing of outputs with results is reused.
        """
        outcome = self.runner.run(variant.feeds)
        if outcome.failure:
            return Compared(variant, results, failure=outcome.failure)
        outputs, results = (
            {name: self.telling_part(array) for name, array in side.items()}
            for side in (wiring.flattened(outcome.values), results)
        )
        found = Compared(variant, results, outputs)
        names = outputs.keys(), results.keys()
        is_alike = given and (given.outputs.keys(), given.results.keys()) == names
        found.wires = given.wires if given and is_alike else wiring.output_wires(outputs, results)
        found.comparisons = self._comparisons(found)
        surplus = len(outputs) - len(results)
        if given and outputs and surplus != len(given.outputs) - len(given.results):
            detail = f"the module gives {len(results):,} tensors, and the model {len(outputs):,}"
            found.comparisons[[*outputs][-1]] = Comparison("length", detail)
        return found

    def _comparisons(self, run: Compared) -> dict[str, Comparison]:
        """Compares each output with the module's result.

        Only if an output differs is the module run again: first to see whether its result is
        random, and then to see how far rounding moves it.
        """
        module, sample = (
            ModuleSide(self.source, run, self.step, self.telling_part),
            Sample("", run.variant.feeds),
        )
        expected = module.run(sample).values
        policies = {name: self.policy(name) for name in run.outputs if name in expected}

        def judged(reference: Side, actual: Values, names: Iterable[str]) -> dict[str, Comparison]:
            chosen = {name: policies[name] for name in names}
            return Comparator(reference, StoredSide(actual), chosen).run([sample]).outputs()

        found = judged(StoredSide(expected), run.outputs, policies)
        wrong = [
            n for n, output in found.items() if output.match is False and output.aspect != "dtype"
        ]
        for other in module.again(DRAWS if wrong else 0, rounding=False):
            for name, moved in judged(StoredSide(expected), other, wrong).items():
                if moved.match is False and (moved.aspect != "values" or found[name].is_measured):
                    found[name] = Comparison(doubt="the module's result is random")
                    wrong.remove(name)
        return found | judged(module, run.outputs, wrong)
