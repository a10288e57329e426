"""Finds float16 overflow that the CPU provider hides, by computing chains of nodes in float32."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.compare import compare
from onnxdoctor.runtime.parts import StepValue
from onnxdoctor.runtime.rules.runtime.float16_overflow import FLOAT16_OVERFLOW
from onnxdoctor.runtime.runner import Runner
from onnxdoctor.runtime.stepping import Step, StepError, Stepper
from onnxdoctor.runtime.summary import show, summarise
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.watch.evidence import operands_of
from onnxdoctor.runtime.watch.origins import NAN, NonFinite, NonFiniteTracker
from onnxdoctor.support.wording import quoted, series

LARGEST = 65504
OVERFLOWS_FROM = 65520  # what is below still rounds to LARGEST
MAX_LISTED = 30  # nodes
HARMLESS = 0.02  # of an output's norm: what rounding alone may change


def find(
    runner: Runner, analysis: Analysis, feeds: Mapping[str, Value], outputs: Mapping[str, Value]
) -> list[Finding]:
    """Raises StepError if the model cannot be run a node at a time."""
    if not runner.backend.widens_float16 or not _computes_in_half(analysis):
        return []
    rounded, origins = Stepper(runner), NonFiniteTracker()
    suspects = sum(_may_overflow(origins.observe(step)) for step in rounded.steps(feeds))
    spoiled = [n for n in outputs if suspects and _is_spoiled(rounded.outputs[n].value, outputs[n])]
    if not spoiled:
        return []
    widening = _Widening(runner)
    for _ in widening.steps(feeds):
        pass
    findings = [_finding(region, spoiled) for region in widening.regions.values()]
    if len(findings) > 1:  # a terminal shows only the first of many
        nodes = {node: None for region in widening.regions.values() for node in region.nodes}
        note = Related(f"for all {len(findings):,} overflows, keep {_listed(nodes)} in float32")
        findings[0] = replace(findings[0], notes=(*findings[0].notes, note))
    return findings


def _listed(nodes: Iterable[Node]) -> str:
    return series((node.label for node in nodes), limit=MAX_LISTED)


def _computes_in_half(analysis: Analysis) -> bool:
    return any(
        isinstance(value.fact, Tensor) and value.fact.dtype == "float16"
        for graph in analysis.model.graphs
        for value in analysis.values(graph).values()
    )


def _may_overflow(made: list[NonFinite]) -> bool:
    return any(o.dtype == "float16" and o.kind != NAN and not o.is_mask for o in made)


def _is_spoiled(rounded: Value, whole: Value) -> bool:
    found = compare(rounded, whole)
    return not found.match and found.error > HARMLESS


@dataclass
class _Region:
    """A node that overflows, and those after it until the values fit in float16 again."""

    first: Finding
    peak: float
    nodes: dict[Node, None] = field(default_factory=dict)


class _Widening(Stepper):
    """Keeps in float32 exactly the values that do not fit in float16."""

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self.regions: dict[Node, _Region] = {}
        self._origins = NonFiniteTracker()
        self._wide: WeakKeyDictionary[StepValue, _Region] = WeakKeyDictionary()

    def evaluate(self, step: Step, proto: pb.NodeProto) -> list[StepValue | None]:
        node = step.node
        region = next(
            (self._wide[item] for item in step.operands if item and item in self._wide), None
        )
        if region is None:
            rounded = super().evaluate(step, proto)
            if not _may_overflow(self._origins.observe(step._replace(results=rounded))):
                return rounded
        operands = [item and _as(item, np.float32, np.float16) for item in step.operands]
        to = node.attribute("to") if node.op_type == "Cast" else None
        if to is not None and to.i != pb.TensorProto.FLOAT16:
            return super().evaluate(step._replace(operands=operands), proto)
        if to is not None:
            proto = pb.NodeProto(
                attribute=[pb.AttributeProto(name="to", type=to.type, i=pb.TensorProto.FLOAT)]
            )
        try:
            results = super().evaluate(step._replace(operands=operands), proto)
        except StepError:
            if region is not None:
                raise
            return rounded  # it has no float32 form
        peaks = [_peak(item) for item in results]
        if region is None and max(peaks) >= OVERFLOWS_FROM:
            first = Finding(
                FLOAT16_OVERFLOW, "", None, node, node.outputs[0], step.within, operands_of(step)
            )
            region = self.regions.setdefault(node, _Region(first, max(peaks)))
        if region is None:
            return rounded
        region.nodes[node] = None
        for index, (item, peak) in enumerate(zip(results, peaks, strict=True)):
            if item and peak >= OVERFLOWS_FROM:
                self._wide[item] = region
            elif item:
                results[index] = _as(item, np.float16, np.float32)
        return results


def _as(item: StepValue, to: type[np.floating], only_from: type[np.floating]) -> StepValue:
    value = item.value
    if isinstance(value, np.ndarray) and value.dtype == only_from:
        return StepValue(item.maker, value.astype(to))
    return item


def _peak(item: StepValue | None) -> float:
    if item is None or not isinstance(item.value, np.ndarray) or item.value.dtype != np.float32:
        return 0
    summary = summarise(item.value)
    return max(abs(summary.numbers.least or 0), abs(summary.numbers.greatest or 0))


def _finding(region: _Region, spoiled: list[str]) -> Finding:
    first = region.first
    assert isinstance(first.at, Node)
    hidden = (
        "the CPU provider computes in float32, which hides it; rounded after each node, "
        f"as on a GPU, {quoted(spoiled)} {'comes' if len(spoiled) == 1 else 'come'} out wrong"
    )
    return Finding(
        FLOAT16_OVERFLOW,
        f"{first.at.op_type} overflows float16: it reaches {show(region.peak)}, past {LARGEST}",
        f"keep {_listed(region.nodes)} in float32",
        first.at,
        first.value,
        (*first.notes, Related(hidden)),
        first.operands,
    )
