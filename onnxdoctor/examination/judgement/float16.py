"""Runs a model with and without float16 rounding, and finds the nodes whose rounding spoils it."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

from onnxdoctor.comparison.coverage.search import Search
from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.policy import FLOAT16, Policy, coarsest
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import ModelSide, Sample, Values
from onnxdoctor.core.comparison import agree
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.examination.judgement.float16_regions import OVERFLOWS_FROM, Region, regions_of
from onnxdoctor.examination.rules.runtime.float16_loss import FLOAT16_LOSS
from onnxdoctor.examination.rules.runtime.float16_overflow import FLOAT16_OVERFLOW
from onnxdoctor.examination.rules.runtime.float16_underflow import FLOAT16_UNDERFLOW
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import dtype_in, elements_in
from onnxdoctor.inference.dataflow import downstream
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.arrays import is_float, is_uniform
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.rounding import LARGEST, SMALLEST
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.inputs.choose import Chooser
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.support.wording import percent, plural, series

MAX_APART = 4  # up to this many regions of one pattern are tried singly, and more as one group
MAX_LISTED = 12  # the most nodes that a remedy names


class CannotRoundError(Exception):
    """The model cannot be run with float16 rounding. The message says why."""


def half_policies(analysis: Analysis) -> dict[str, Policy]:
    """Returns the policy for each output that is not random, for comparing a run that rounds to
    float16 with one that does not."""
    pair = Pair(analysis, analysis)
    steady = (name for name in analysis.model.main.outputs if not pair.is_random(name))
    own = {name: pair.policy(name) for name in steady}
    return {
        name: replace(rules, precision=coarsest(rules.precision, FLOAT16), is_copy=True)
        for name, rules in own.items()
    }


def unclamped_factors(analysis: Analysis) -> Iterator[Finding]:
    """Finds constant factors of a Mul that are too large for float16.

    HalfTrial misses these, since it clamps constants as converters do. An engine that only rounds
    them makes them Inf.
    """
    for visit in analysis.visits("Mul"):
        for value in (v for v in visit.operands if v and dtype_in(v) == "float32"):
            numbers = (e for e in elements_in(value) if isinstance(e, float))
            if huge := next((n for n in numbers if OVERFLOWS_FROM <= abs(n) < float("inf")), None):
                yield Finding(
                    FLOAT16_OVERFLOW,
                    f"the factor {show(huge)} becomes infinite in a float16 engine that does not "
                    "clamp its constants, and 0 times that is NaN",
                    "use a number that float16 holds, such as -1e4 for a mask; "
                    "`repair --precision float16` does",
                    visit.node,
                    value.name,
                )


class HalfTrial:
    """Compares a model that rounds to float16 with one that does not. Use it in a `with` block."""

    def __init__(self, runner: Runner, analysis: Analysis, half: HalfModel, feeds: Values) -> None:
        self._runner, self._analysis, self._half = runner, analysis, half
        self.sample = Sample("", feeds)  # the inputs on which faults are looked for
        self.kept: list[Node] = []  # the nodes that need float32, set by `findings`
        self._policies, self._sessions = half_policies(analysis), ExitStack()
        self._rounded = self._side(self._sessions, True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sessions.close()

    def _side(self, sessions: ExitStack, only: Container[Node] | Literal[True]) -> ModelSide:
        runner = sessions.enter_context(self._runner.like(self._half.rounding(only)))
        return sessions.enter_context(ModelSide(runner, self._analysis))

    @cached_property
    def _exact(self) -> ModelSide:
        return self._side(self._sessions, ())

    @property
    def outputs(self) -> dict[str, Value]:
        """The outputs when every float16 value is rounded. Raises CannotRoundError."""
        if failure := (outcome := self._rounded.run(self.sample)).failure:
            raise CannotRoundError(failure.message)
        return outcome.values

    def widen(self, chooser: Chooser) -> None:
        """If rounding is harmless on the first inputs, looks for generated inputs on which it is
        not (with padding, other sizes or other branches), and makes those the `sample`."""
        if not self._errors(self._rounded):
            comparator = Comparator(self._exact, self._rounded, self._policies)
            Search(comparator, [self._exact]).on_generated(chooser)
            worst = max(comparator.ranks, key=comparator.ranks.__getitem__, default=None)
            if agree(comparator.outputs()) is False and worst:
                self.sample = comparator.generated[worst]

    def _errors(self, rounded: ModelSide) -> dict[str, float]:
        """Returns the error of each output that rounding takes past the limit for float16."""
        comparator = Comparator(self._exact, rounded, self._policies).run([self.sample])
        if comparator.failed and (failure := comparator.failed.failure):
            raise CannotRoundError(failure.message)
        outputs = comparator.outputs().items()
        return {n: c.ruling.error if c.ruling else c.error for n, c in outputs if c.match is False}

    def _errors_with(self, rounded: Container[Node]) -> dict[str, float]:
        """Returns the errors past the limit when only the `rounded` nodes round their results."""
        with ExitStack() as sessions:
            return self._errors(self._side(sessions, rounded))

    def findings(self) -> list[Finding]:
        """Finds the nodes that overflow, underflow or lose too much precision in float16.

        Raises CannotRoundError or StepError if the model cannot be run.
        """
        if not (errors := self._errors(self._rounded)):
            return []
        regions = regions_of(self._runner, self._half, [self.sample.feeds])
        guilty = self._guilty(regions)
        found = [self._out_of_range(region, errors) for region in guilty]
        self.kept = [*{node: None for region in guilty for node in region.nodes}]
        if found:
            left = self._errors_with({*self._half.model.nodes} - {*self.kept})
            note = Related(
                f"with {plural(len(self.kept), 'node')} in float32, which "
                "`keep_float32` in JSON lists, "
                + (f"the error is {percent(max(left.values()))}" if left else "the outputs match")
            )
            found[0] = replace(found[0], notes=(*found[0].notes, note))
        return found or [*self._loss(errors)]

    def _guilty(self, regions: Sequence[Region]) -> list[Region]:
        """Returns the regions whose rounding alone spoils an output.

        A pattern that repeats in many layers is tried as one group.
        """
        alike: dict[object, list[Region]] = defaultdict(list)
        for region in regions:
            alike[region.pattern].append(region)
        groups = [
            group
            for kind in alike.values()
            for group in ([kind] if len(kind) > MAX_APART else ([region] for region in kind))
        ]
        guilty = {region for group in self._spoiling(groups) for region in group}
        return [region for region in regions if region in guilty]

    def _spoiling(self, groups: Sequence[list[Region]]) -> Iterator[list[Region]]:
        """Yields the groups that spoil an output. Bisection clears many harmless ones in one
        run."""
        nodes = {node for group in groups for region in group for node in region.nodes}
        if nodes and self._errors_with(nodes):
            if len(groups) == 1:
                yield groups[0]
            else:
                yield from self._spoiling(groups[: len(groups) // 2])
                yield from self._spoiling(groups[len(groups) // 2 :])

    def _effect(self, errors: Mapping[str, float]) -> str:
        name = max(errors, key=errors.__getitem__)
        tensor = next(tensors_in(self.outputs[name]), None)
        if errors[name] == float("inf"):
            return f"`{name}` gets NaN, Inf or another shape"
        if tensor is not None and tensor.size > 1 and is_uniform(tensor):
            return f"`{name}` collapses to {show(tensor.item(0))}"
        return f"`{name}` is off by {percent(errors[name])}"

    def _out_of_range(self, region: Region, errors: Mapping[str, float]) -> Finding:
        node, size = region.first, show(region.extreme)
        verb = "would {}" if self._half.is_converted else "{}s"
        rule, said = (
            (
                FLOAT16_OVERFLOW,
                f"{verb.format('overflow')} float16: it reaches {size}, past {LARGEST:g}",
            )
            if region.overflows
            else (
                FLOAT16_UNDERFLOW,
                f"{verb.format('underflow')} float16: it falls to {size}, and the "
                f"steps there are {SMALLEST:.1g}",
            )
        )
        effect = Related(f"rounded after each node, as on a GPU, {self._effect(errors)}")
        return Finding(
            rule,
            f"{node.op_type} {said}",
            f"keep {_listed(region.nodes)} in float32",
            node,
            node.first_output,
            (*region.within, effect),
            region.operands,
        )

    def _loss(self, errors: Mapping[str, float]) -> Iterator[Finding]:
        """Reports the first node such that rounding it and all earlier nodes spoils an output."""
        # After a node such as TopK, a near tie that tips changes much without any precision being
        # lost.
        chosen = downstream(self._analysis, lambda visit: traits_of(visit.node).chooses)
        floats = (
            n for n in errors if n not in chosen and all(map(is_float, tensors_in(self.outputs[n])))
        )
        if not (lost := {name: errors[name] for name in floats}):
            return
        main = self._half.model.main

        def is_lost(count: int) -> bool:
            return not lost.keys().isdisjoint(self._errors_with(_with_bodies(main.order[:count])))

        count = bisect_left(range(1, len(main.order) + 1), True, key=is_lost)
        node = main.order[count] if count < len(main.order) else None
        cure = (
            "keep this node, and those that read it, in float32"
            if node
            else "keep in float32 the inputs and constants that float16 cannot hold"
        )
        message = f"rounded to float16 after each node, {self._effect(lost)}"
        yield Finding(FLOAT16_LOSS, message, cure, node or main)


def _with_bodies(nodes: Sequence[Node]) -> set[Node]:
    graphs = [body for node in nodes for body in node.subgraphs.values()]
    graphs += nodes[0].graph.model.called_by(nodes)
    return {*nodes, *(inner for graph in graphs for inner in graph.nested_nodes())}


def _listed(nodes: Iterable[Node]) -> str:
    return series((node.label for node in nodes), limit=MAX_LISTED)
