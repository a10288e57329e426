"""Finds the nodes whose values are too large for float16, and scales products down to fit."""

from collections.abc import Iterable
from contextlib import suppress
from math import ceil, log2
from typing import NamedTuple

from onnxdoctor.examination.judgement.float16_regions import Region, regions_of
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.model.graph import Node
from onnxdoctor.repair.workspace import Feeds
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.rounding import LARGEST
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.stepper import StepError

HEADROOM = 2  # values must fit this many times over, since unseen inputs may make them larger
# The most bits by which a product is scaled down; with more, its small operands would underflow.
MAX_SHIFT = 8
_PRODUCTS = ("MatMul", "Gemm", "Conv")


class Ranges(NamedTuple):
    analysis: Analysis  # the analysis of the model after its products are scaled
    large: list[Node]  # the nodes that read or give a value that is too large
    scaled: int  # the number of products that were scaled


def ranges_of(
    runner: Runner, analysis: Analysis, samples: Iterable[Feeds], *, converts: bool
) -> Ranges:
    regions: list[Region] = []
    with suppress(StepError):  # the later trials report a model that does not run
        regions = regions_of(runner, HalfModel(analysis, converted=converts), samples, HEADROOM)
    regions = [region for region in regions if region.overflows]
    large = {node: None for region in regions for node in region.nodes}
    if not (factors := _factors(regions)):
        return Ranges(analysis, [*large], 0)
    draft = Draft(analysis.model)
    for node, factor in factors.items():
        _scale(draft, node, dtype_in(analysis.value(node.graph, node.inputs[0])), factor)
    # The Mul that scales a product back takes over its output name, so it counts as large instead.
    model, places = draft.done(), {(node.graph.path, node.first_output) for node in large}
    return Ranges(
        analyse(model),
        [n for n in model.nodes if (n.graph.path, n.first_output) in places],
        len(factors),
    )


def _factors(regions: list[Region]) -> dict[Node, int]:
    """Returns the factor by which to scale down each product whose result alone is too large.

    A product with a bias is left out. Each factor is a power of two, so scaling rounds nothing.
    """
    readers = {node for region in regions for node in region.nodes if node is not region.first}
    shifts: dict[Node, int] = {}
    for region in regions:
        node = region.first
        if node.op_type in _PRODUCTS and not any(node.inputs[2:]) and node not in readers:
            shift = ceil(log2(region.extreme * HEADROOM / LARGEST)) + 1
            shifts[node] = max(shift, shifts.get(node, 0))
    return {node: 2**shift for node, shift in shifts.items() if shift <= MAX_SHIFT}


def _scale(draft: Draft, node: Node, dtype: str, factor: int) -> None:
    new, proto = draft.before(node), draft.node(node)
    proto.input[0] = new.op("Mul", node.inputs[0], new.scalar(dtype, 1 / factor))
    proto.output[0] = draft.name(f"{node.outputs[0]}_scaled")
    new.op("Mul", proto.output[0], new.scalar(dtype, factor), into=node.outputs[0])
