"""What a probe works with: the model's session, inputs of any size, and a judge of differences."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.policy import precisions
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.rule import Rule
from onnxdoctor.inference.dataflow import (
    downstream,
    merged,
    random_in_main,
)
from onnxdoctor.inference.quantised import finds_its_scale, is_quantised
from onnxdoctor.inference.roles import Roles
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import is_float
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.inputs.choose import Chooser, Inputs
from onnxdoctor.runtime.messages import Failure
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.runner import Runner
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.runtime.watch import failures

Feeds: TypeAlias = "dict[str, Value]"

# Differences as a share of a result's length. Rounding leaves about a hundredth of these.
_HARMLESS = {"bfloat16": 0.15, "float16": 0.03}
_HARMLESS_FLOAT32, _HARMLESS_QUANTISED = 2e-4, 0.05
_HARMLESS_INTEGERS = 0.25  # of the elements: a near tie can tip an index


class NotApplicableError(Exception):
    """The model does not promise the property. Its text says why."""


class RunFailedError(Exception):
    def __init__(self, failure: Failure, feeds: Feeds) -> None:
        super().__init__(failure.message)
        self.failure, self.feeds = failure, feeds


@dataclass
class ProbeContext:
    subject: Subject
    runner: Runner
    chooser: Chooser
    first: Inputs  # of the run that the user asked for
    results: Feeds  # and what came of it
    suspicions: Sequence[Finding]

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
        """Generated inputs that run: at small sizes, or else at those that the user gave."""
        if len(self.first.generated) == len(self.first.values):
            return self.first
        small = self.chooser.make(self.first.recipe, {})
        if self.runner.run(small.values).failure is None:
            return small
        alike = self.chooser.make(self.first.recipe, self.first.sizes.values)
        self.run(alike.values)
        return alike

    def inputs(self, *changes: tuple[Collection[str], int], seed: int = 0) -> Inputs:
        """The usual ones, with these sizes changed as far as the model's needs allow."""
        sizes = self.usual.sizes.values | {name: size for names, size in changes for name in names}
        return self.chooser.make(self.usual.recipe, sizes, seed)

    @cached_property
    def no_past(self) -> tuple[Collection[str], int]:
        """For `inputs`: an empty cache, where that works."""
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
        """What is quantised with one scale for a whole tensor, found at run time."""
        return downstream(self.subject.analysis, lambda visit: finds_its_scale(visit.node))

    @cached_property
    def quantised(self) -> dict[str, frozenset[Node]]:
        return downstream(self.subject.analysis, lambda visit: is_quantised(visit.node))

    def steady(self, names: Iterable[str] | None = None) -> list[str]:
        """The outputs that the same data should always give. Raises if there is none."""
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
    def _precisions(self) -> dict[str, frozenset[str]]:
        return precisions(self.subject.analysis)

    def difference(self, name: str, a: Value, b: Value) -> Comparison | None:
        """None if rounding can explain it."""
        found = compare(b, a, Tolerance(rtol=1e-4))
        if found.match or not found.is_measured:
            return None if found.match else found
        if not all(map(is_float, tensors_in(a))):
            return found if found.differing > _HARMLESS_INTEGERS * found.compared else None
        limits = [
            _HARMLESS.get(dtype, _HARMLESS_FLOAT32) for dtype in self._precisions.get(name, ())
        ]
        limits += [_HARMLESS_QUANTISED] * (name in self.quantised)
        return found if found.error > max(limits, default=_HARMLESS_FLOAT32) else None

    def at_failure(self, rule: Rule, what: str, error: RunFailedError) -> Finding:
        """A probe's finding at the node where its run failed."""
        found = failures.explain(error.failure, self.runner, error.feeds, self.subject)[0]
        return replace(found, rule=rule, message=f"{what}: {found.message}", detail=error.feeds)

    def at_suspicion(self, rule: Rule, message: str, feeds: Feeds, *causes: Rule) -> Finding | None:
        """A probe's finding at the place that is already known as its cause, if one is."""
        known = next((finding for finding in self.suspicions if finding.rule in causes), None)
        return known and Finding(rule, message, known.help, known.at, known.value, detail=feeds)
