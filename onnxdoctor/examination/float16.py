"""Runs a model with and without rounding, and finds the nodes whose rounding spoils it."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from onnxdoctor.comparison.judge import compare
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.dataflow import downstream, random_in_main
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.arrays import is_float, is_uniform
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.rounding import LARGEST, SMALLEST
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.precision.halves import HalfModel
from onnxdoctor.runtime.precision.regions import Region, regions_of
from onnxdoctor.runtime.rules.runtime.float16_loss import FLOAT16_LOSS
from onnxdoctor.runtime.rules.runtime.float16_overflow import FLOAT16_OVERFLOW
from onnxdoctor.runtime.rules.runtime.float16_underflow import FLOAT16_UNDERFLOW
from onnxdoctor.runtime.runner import Runner
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.support.wording import percent, plural, series

HARMLESS = 0.02  # of an output's length: what rounding alone may change
LOST = 0.1  # the same, where no value is out of range
MAX_APART = 4  # regions of one pattern that are tried singly
MAX_LISTED = 12  # nodes, in a remedy


class CannotRoundError(Exception):
    """The model does not run in this way. Its text says why."""


class HalfTrial:
    def __init__(
        self, runner: Runner, analysis: Analysis, half: HalfModel, feeds: Mapping[str, Value]
    ) -> None:
        self._runner, self._analysis, self._half, self._feeds = runner, analysis, half, feeds
        self.kept: list[Node] = []  # all that need float32, once `findings` is through
        self._random = random_in_main(analysis)

    @cached_property
    def outputs(self) -> dict[str, Value]:
        """With every value rounded. Raises CannotRoundError."""
        return self._run(True)

    @cached_property
    def _exact(self) -> dict[str, Value]:
        return self._run(())

    def _run(self, only: Container[Node] | Literal[True]) -> dict[str, Value]:
        with self._runner.like(self._half.rounding(only)) as runner:
            outcome = runner.run(self._feeds)
        if outcome.failure:
            raise CannotRoundError(outcome.failure.message)
        return outcome.values

    def errors(self, outputs: Mapping[str, Value]) -> dict[str, float]:
        """Of the outputs that rounding takes past their tolerance."""
        steady = (name for name in outputs if name not in self._random)
        found = {
            name: compare(outputs[name], self._exact[name], Tolerance(atol=0)) for name in steady
        }
        return {name: c.error for name, c in found.items() if not c.match}

    def findings(self) -> list[Finding]:
        """Raises CannotRoundError and StepError."""
        errors = self.errors(self.outputs)
        if max(errors.values(), default=0) <= HARMLESS:
            return []
        regions = regions_of(self._runner, self._half, [self._feeds])
        guilty = self._guilty(regions)
        found = [self._out_of_range(region, errors) for region in guilty]
        self.kept = [*{node: None for region in guilty for node in region.nodes}]
        if found:
            left = self.errors(self._run({*self._half.model.nodes} - {*self.kept}))
            note = Related(
                f"with {plural(len(self.kept), 'node')} in float32, which "
                "`keep_float32` in JSON lists, "
                + (f"the error is {percent(max(left.values()))}" if left else "the outputs match")
            )
            found[0] = replace(found[0], notes=(*found[0].notes, note))
        return found or [*self._loss(errors)]

    def _guilty(self, regions: Sequence[Region]) -> list[Region]:
        """Those that spoil an output by themselves. What repeats in many layers is tried as one."""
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
        """By halves, so that many harmless ones cost one run."""
        nodes = {node for group in groups for region in group for node in region.nodes}
        if nodes and max(self.errors(self._run(nodes)).values(), default=0) > HARMLESS:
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
        """At the first node up to which rounding is enough to lose an output."""
        # A near tie that tips changes much, and is no loss.
        chosen = downstream(self._analysis, lambda visit: traits_of(visit.node).chooses)
        floats = (
            n for n in errors if n not in chosen and all(map(is_float, tensors_in(self.outputs[n])))
        )
        # A sum that cancels to nearly 0 has a large relative error, and is still right.
        wrong = (n for n in floats if not compare(self.outputs[n], self._exact[n]).match)
        if not (lost := {name: errors[name] for name in wrong if errors[name] > LOST}):
            return
        main = self._half.model.main

        def is_lost(count: int) -> bool:
            found = self.errors(self._run(_with_bodies(main.order[:count])))
            return any(found.get(name, 0) > LOST for name in lost)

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
