"""Finds the values that float16 cannot hold, in a run that rounds nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np

from onnxdoctor.core.diagnostics import Operand, Related
from onnxdoctor.examination.judgement.evidence import operands_of
from onnxdoctor.model.arrays import stored_chunks
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.store import WeightStore
from onnxdoctor.rewrite.rounding import HALF, SINGLE, SMALLEST
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.parts import StepValue
from onnxdoctor.runtime.stepping.stepper import Step, Stepper
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.files import scratch_folder

OVERFLOWS_FROM = 65520  # a smaller number still rounds to the largest float16
COARSE_BELOW = 16 * SMALLEST  # below this, a float16 has four significant bits or fewer


@dataclass(eq=False)
class Region:
    """A node whose result float16 cannot hold, and the nodes after it until the values fit
    again."""

    first: Node
    extreme: float  # the magnitude that does not fit
    within: tuple[Related, ...]
    operands: tuple[Operand, ...]
    nodes: dict[Node, None] = field(default_factory=dict)

    @property
    def overflows(self) -> bool:
        return self.extreme > 1

    @property
    def pattern(self) -> tuple[object, ...]:
        """A key that is equal for the matching regions of repeated layers."""
        return self.overflows, *(node.op_type for node in islice(self.nodes, 2))


def regions_of(
    runner: Runner, half: HalfModel, samples: Iterable[Mapping[str, Value]], headroom: float = 1
) -> list[Region]:
    """Runs the samples node by node in float32, and returns the regions that float16 cannot hold.

    A value counts as an overflow if `headroom` times it would overflow. Raises StepError.
    """
    with scratch_folder() as folder:
        stepper = _Widening(runner, WeightStore(folder / "weights"))
        return [r for feeds in samples for r in _regions(stepper.steps(feeds), half, headroom)]


def _regions(steps: Iterable[Step], half: HalfModel, headroom: float) -> list[Region]:
    found: dict[tuple[Node, bool], Region] = {}
    unfit: WeakKeyDictionary[StepValue, Region] = WeakKeyDictionary()
    for step in steps:
        node = step.node
        if step.has_body:
            continue
        before = {r.overflows: r for item in step.operands if item and (r := unfit.get(item))}
        for region in before.values():
            region.nodes[node] = None
        for name, item in zip(node.outputs, step.results, strict=False):
            if (
                item
                and not item.stored
                and half.has(node.graph, name)
                and (size := _unfit(item, headroom))
            ):
                if (key := (node, size > 1)) not in found and key[1] not in before:
                    found[key] = Region(node, size, step.within, operands_of(step), {node: None})
                unfit[item] = before.get(key[1]) or found[key]
    return [*found.values()]


def _unfit(item: StepValue, headroom: float) -> float | None:
    """Returns the magnitude that overflows or underflows float16, or None if the value fits."""
    if not isinstance(item.value, np.ndarray):
        return None
    sizes = np.abs(item.value)
    if (peak := float(sizes.max(initial=0, where=sizes < np.inf))) >= OVERFLOWS_FROM / headroom:
        return peak
    # Any large tensor has a few elements near 0, so only a whole row of them is an underflow.
    rows = np.atleast_1d(sizes).max(axis=-1, initial=0)
    least = float(rows.min(initial=1, where=rows > 0))
    return least if least < COARSE_BELOW else None


class _Widening(Stepper):
    """A Stepper that computes the model's float16 values in float32."""

    def __init__(self, runner: Runner, store: WeightStore) -> None:
        super().__init__(runner)
        self._store = store
        self._weights: dict[bytes, pb.TensorProto] = {}  # each is widened once, for all samples

    def evaluate(self, step: Step, proto: pb.NodeProto) -> list[StepValue | None]:
        if step.node.op_type == "Cast" and any(
            a.name == "to" and a.i == HALF for a in proto.attribute
        ):
            proto = pb.NodeProto()
            proto.attribute.add(name="to", type=pb.AttributeProto.INT, i=SINGLE)
        operands = [item and self._widened(item) for item in step.operands]
        return super().evaluate(step._replace(operands=operands), proto)

    def _widened(self, item: StepValue) -> StepValue:
        if item.stored is None:
            is_half = isinstance(value := item.value, np.ndarray) and value.dtype == np.float16
            return StepValue(item.maker, np.asarray(value, np.float32)) if is_half else item
        tensor, model = item.stored
        if not isinstance(tensor, pb.TensorProto) or tensor.data_type != HALF:
            return item
        if (key := tensor.SerializeToString()) not in self._weights:
            content = (chunk.tobytes() for chunk in stored_chunks(tensor, model))
            self._weights[key] = self._store.add("float32", tensor.dims, content)
        return StepValue(item.maker, stored=(self._weights[key], model))
