"""Runs the model on what the module was given, and says whether their results agree."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from math import sqrt

import numpy as np

from onnxdoctor.comparison.judge import compare, in_one_width
from onnxdoctor.comparison.policy import precisions
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.diff.pytorch import noise, wiring
from onnxdoctor.diff.pytorch.sizing import Variant
from onnxdoctor.diff.pytorch.source import Arrays, ModuleError, SourceModule
from onnxdoctor.diff.pytorch.torch_api import Observing
from onnxdoctor.diff.pytorch.wiring import Wires
from onnxdoctor.examination.result import Match
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model.arrays import Array, is_float, widened
from onnxdoctor.runtime.messages import Failure
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.runner import Runner

EPSILONS = {"bfloat16": 4e-3, "float16": 5e-4}  # what one operation may lose
EPSILON = 1e-6  # and in float32, where long sums lose more than their last place
SLIGHT = 1e-4  # of a result's length
RERUNS = 3
MARGIN = 4  # how many times the effect of such losses a difference may be
CHAOTIC = 0.02  # a module that rounding moves by more than this proves nothing


@dataclass
class Compared:
    """Both sides on one set of inputs."""

    variant: Variant
    results: Arrays  # the module's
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
class Referee:
    source: SourceModule
    runner: Runner
    analysis: Analysis
    tolerance: Tolerance

    @cached_property
    def _precisions(self) -> dict[str, frozenset[str]]:
        return precisions(self.analysis)

    def epsilon(self, output: str) -> float:
        return max((EPSILONS.get(dtype, EPSILON) for dtype in self._used(output)), default=EPSILON)

    def _used(self, output: str) -> frozenset[str]:
        return self._precisions.get(output) or self._precisions.get(
            output.partition("[")[0], frozenset()
        )

    def judge(self, variant: Variant, results: Arrays, given: Compared | None = None) -> Compared:
        """`given` is the run on the given inputs, whose outputs have found their partners."""
        outcome = self.runner.run(variant.feeds)
        if outcome.failure:
            return Compared(variant, results, failure=outcome.failure)
        found = Compared(variant, results, wiring.flattened(outcome.values))
        outputs = found.outputs
        is_alike = given and (given.outputs.keys(), given.results.keys()) == (
            outputs.keys(),
            results.keys(),
        )
        found.wires = given.wires if given and is_alike else wiring.output_wires(outputs, results)
        reruns = cache(lambda epsilon: [*self._reruns(variant, epsilon)])
        for name in filter(found.wires.__contains__, outputs):
            path = found.wires[name]
            found.comparisons[name] = self._output(name, outputs[name], path, results[path], reruns)
        if (
            given
            and outputs
            and len(outputs) - len(results) != len(given.outputs) - len(given.results)
        ):
            detail = f"the module gives {len(results):,} tensors, and the model {len(outputs):,}"
            found.comparisons[[*outputs][-1]] = Comparison("length", detail)
        return found

    def compare(self, name: str, actual: Array, expected: Array) -> Comparison:
        """A model may have narrower floats than its module.

        In float32 it is also held to SLIGHT as a whole: the results of a module that is not
        trained may all be smaller than `atol`.
        """
        ours, theirs, widths = in_one_width(actual, expected)
        used = widths | self._used(name)
        found = compare(ours, theirs, self.tolerance, used)
        is_own = self.tolerance == Tolerance() and used.isdisjoint(EPSILONS)
        if found.match and is_own and found.error > SLIGHT:
            return compare(ours, theirs, Tolerance(0, SLIGHT * _typical(found)))
        return found

    def _output(
        self,
        name: str,
        actual: Array,
        path: str,
        expected: Array,
        reruns: Callable[[float], list[Arrays]],
    ) -> Comparison:
        def moves(epsilon: float) -> list[Comparison]:
            others = (rerun[path] for rerun in reruns(epsilon) if path in rerun)
            return [self.compare(name, other, expected) for other in others]

        found = self.compare(name, actual, expected)
        if found.match:
            is_void = is_float(expected) and expected.size and np.isnan(widened(expected)).all()
            return Comparison(doubt="it is all NaN on both sides") if is_void else found
        if random := [move for move in moves(0) if not move.match]:
            keeps_form = all(move.aspect == "values" for move in random)
            is_wrong = found.aspect == "dtype" or (keeps_form and found.aspect != "values")
            return found if is_wrong else Comparison(doubt="the module's result is random")
        if self.tolerance != Tolerance() or found.aspect == "dtype":
            return found
        if _is_slight(found) and is_float(expected):
            return _passed(found)
        judged = _beside_rounding(found, moves(self.epsilon(name)), is_float(expected))
        is_tiny = judged.doubt and found.is_bounded and found.max_abs_error < 10 * EPSILON
        return _passed(found) if is_tiny else judged

    def _reruns(self, variant: Variant, epsilon: float) -> Iterator[Arrays]:
        """The module's results with other seeds, and with errors of this size in each operation."""
        for seed in range(1, RERUNS + 1):
            with suppress(ModuleError):
                within = Observing(noise.rounding(epsilon)) if epsilon else None
                yield self.source.run(variant.changes, seed, within).arrays


def _beside_rounding(found: Comparison, moves: list[Comparison], is_real: bool) -> Comparison:
    """A difference is no fault if rounding moves the module's own result as far."""
    sensitive = Comparison(doubt="rounding alone changes the module's result as much")
    if not found.is_bounded:
        is_alike = any(move.aspect == found.aspect and not move.is_bounded for move in moves)
        return sensitive if is_alike else found
    bounded = [move for move in moves if move.is_bounded]
    if not is_real:  # an index tips at a near tie
        return sensitive if any(found.differing <= MARGIN * m.differing for m in bounded) else found
    if not any(
        found.error <= MARGIN * move.error and found.max_abs_error <= MARGIN * move.max_abs_error
        for move in bounded
    ):
        return found
    return sensitive if found.error > CHAOTIC else _passed(found)


def _is_slight(found: Comparison) -> bool:
    """Small as a whole, with no element far off: as where a long axis has coarse coordinates."""
    return found.error < SLIGHT and found.max_abs_error < 30 * SLIGHT * _typical(found)


def _typical(found: Comparison) -> float:
    """The root mean square of what was expected."""
    return sqrt(found.sums[1] / max(found.compared, 1))


def _passed(found: Comparison) -> Comparison:
    return replace(found, aspect=None, detail="", differing=0, worst=None)
