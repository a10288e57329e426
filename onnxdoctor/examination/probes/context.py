"""What a probe works with: the model's session, inputs of any size, and a way to compare."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from onnxdoctor.comparison.judge import compare, compare_inner, is_void
from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.policy import Meaning, Policy
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import ModelSide, Sample, StoredSide, Values
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.rule import Rule
from onnxdoctor.examination.judgement import failures
from onnxdoctor.inference.dataflow import (
    downstream,
    merged,
    random_in_main,
)
from onnxdoctor.inference.quantised import finds_its_scale, is_quantised
from onnxdoctor.inference.roles import Roles
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import Failure

Feeds: TypeAlias = "dict[str, Value]"

# Wider ranges of floats, for a model whose outputs are empty or zero on the usual inputs, such as a
# detector that finds nothing.
_LOUDER = ((-10.0, 10.0), (0.0, 255.0), (-1000.0, 1000.0))
_QUANTISED_TYPES = ("int8", "uint8", "int16", "uint16", "int32")


class NoEvidenceError(Exception):
    """A probe's runs succeeded, but their results prove nothing. The message says why."""


class NotApplicableError(Exception):
    """The property that a probe tests does not apply to this model. The message says why."""


class RunFailedError(Exception):
    def __init__(self, failure: Failure, feeds: Feeds) -> None:
        super().__init__(failure.message)
        self.failure, self.feeds = failure, feeds


@dataclass
class ProbeContext:
    subject: Subject
    side: ModelSide
    chooser: Chooser
    first: Inputs  # the inputs of the run that the user asked for
    results: Feeds  # the outputs of that run
    suspicions: Sequence[Finding]

    @property
    def runner(self) -> Runner:
        return self.side.runner

    @property
    def roles(self) -> Roles:
        return self.subject.roles

    def run(self, feeds: Feeds) -> Feeds:
        outcome = self.runner.run(feeds)
        if outcome.failure:
            raise RunFailedError(outcome.failure, feeds)
        return outcome.values

    @cached_property
    def usual(self) -> Inputs:
        """The generated inputs that probes start from.

        If the first run's outputs were all empty or zero, wider ranges of floats are tried.
        """
        plain = self._plain_inputs()
        recipes = (plain.recipe._replace(floats=span) for span in _LOUDER)
        is_silent = all(map(is_void, self.results.values()))
        for louder in self.chooser.others(plain, recipes, plain.sizes.values) if is_silent else ():
            if not all(map(is_void, self.runner.run(louder.values).values.values())):
                return louder
        return plain

    def _plain_inputs(self) -> Inputs:
        """Returns generated inputs that run: at small sizes, or else at the user's sizes."""
        if len(self.first.generated) == len(self.first.values):
            return self.first
        small = self.chooser.make(self.first.recipe, {})
        outcome = self.runner.run(small.values)
        # A detector may find nothing in a small crop of a photograph, although it does in the
        # whole.
        is_too_small = self.chooser.is_real and all(map(is_void, outcome.values.values()))
        if outcome.failure is None and not is_too_small:
            return small
        alike = self.chooser.make(self.first.recipe, self.first.sizes.values)
        self.run(alike.values)
        return alike

    def inputs(self, *changes: tuple[Collection[str], int], seed: int = 0) -> Inputs:
        """Returns inputs like the usual ones, with some sizes changed as far as the model allows.

        Each change is the names of some dimensions with their new size.
        """
        sizes = self.usual.sizes.values | {name: size for names, size in changes for name in names}
        flags = {}
        # A merged decoder's switch must match the cache: an empty cache means the first step.
        if switch := self.roles.cache_switch:
            has_past = any(sizes.get(name) for name in self.roles.past)
            usual = self.usual.values[switch.input]
            flags[switch.input] = np.full_like(usual, switch.with_cache == has_past)
        return self.chooser.make(self.usual.recipe, sizes, seed, fixed=flags)

    @cached_property
    def no_past(self) -> tuple[Collection[str], int]:
        """A change for `inputs` that empties the KV cache, or does nothing if that fails to run."""
        works = (
            self.roles.past
            and not self.runner.run(self.inputs((self.roles.past, 0)).values).failure
        )
        return (self.roles.past if works else ()), 0

    @cached_property
    def random(self) -> dict[str, frozenset[Node]]:
        return random_in_main(self.subject.analysis)

    @cached_property
    def rescaled(self) -> dict[str, frozenset[Node]]:
        """The values that depend on dynamic quantisation, which finds one scale for a whole
        tensor."""
        return downstream(self.subject.analysis, lambda visit: finds_its_scale(visit.node))

    @cached_property
    def quantised(self) -> dict[str, frozenset[Node]]:
        return downstream(self.subject.analysis, lambda visit: is_quantised(visit.node))

    def steady(self, names: Iterable[str] | None = None) -> list[str]:
        """Returns the tensor outputs that depend on neither a random node nor a dynamic scale.

        Raises NotApplicableError if there are none.
        """
        tensors = [n for n in names or self.results if isinstance(self.results[n], np.ndarray)]
        if not (found := [n for n in tensors if n not in self.random and n not in self.rescaled]):
            for sources, why in (
                (self.random, "are random, from"),
                (self.rescaled, "share one scale, from"),
            ):
                if nodes := merged(sources.get(name, frozenset()) for name in tensors):
                    raise NotApplicableError(
                        f"the outputs {why} {min(nodes, key=lambda node: node.index).op_type}"
                    )
            raise NotApplicableError("no output is a tensor")
        return found

    @cached_property
    def pair(self) -> Pair:
        return Pair(self.subject.analysis, self.subject.analysis)

    def _policy(self, rules: Policy) -> Policy:
        """Adapts a policy to two runs at different sizes.

        Different sizes use different kernels, so in a low precision the runs may differ as much as
        a converted copy would.
        """
        meaning = Meaning.LEVELS if rules.meaning is Meaning.LEVELS else Meaning.NUMBERS
        is_copy, every_axis = rules.precision.is_reduced, tuple(range(8))
        return replace(rules, is_copy=is_copy, meaning=meaning, free_axes=every_axis)

    def compare(
        self,
        feeds: Feeds,
        expected: Values,
        actual: Values,
        part_of: Callable[[str, Value], Value] = lambda _, value: value,
    ) -> dict[str, Comparison]:
        """Compares `actual` with `expected`, output by output.

        `expected` must be `part_of` each output on `feeds`, so that reruns can measure how far
        rounding moves it.
        """
        policies = {name: self._policy(self.pair.policy(name)) for name in expected}
        sides = StoredSide(expected, self.side, part_of), StoredSide(actual)
        return Comparator(*sides, policies).run([Sample("", feeds)]).outputs()

    def is_spoilt(self, name: str, a: Array, b: Array) -> bool:
        """Whether an inner value differs between two runs.

        Quantised integers are centred and compared as floats, since they stand for amounts round a
        zero point.
        """
        if name in self.quantised and a.dtype.name in _QUANTISED_TYPES and a.size:
            centre = np.float32(a.mean())
            a, b = (levels.astype(np.float32) - centre for levels in (a, b))
        rules = self._policy(self.pair.inner_policy(name))
        return (compare if rules.is_copy else compare_inner)(b, a, rules).match is False

    def at_failure(self, rule: Rule, what: str, error: RunFailedError) -> Finding:
        """Returns a probe's finding, placed at the node where its run failed."""
        found = failures.explain(error.failure, self.runner, error.feeds, self.subject)[0]
        return replace(found, rule=rule, message=f"{what}: {found.message}", detail=error.feeds)

    def at_suspicion(self, rule: Rule, message: str, feeds: Feeds, *causes: Rule) -> Finding | None:
        """Returns a probe's finding, placed at an earlier finding of one of the rules in `causes`.

        Returns None if there is no such finding.
        """
        known = next((finding for finding in self.suspicions if finding.rule in causes), None)
        return known and Finding(rule, message, known.help, known.at, known.value, detail=feeds)
