"""Writes the sizes of `--dim` and `--input-shape` into the model, and folds shape arithmetic."""

from __future__ import annotations

from onnxdoctor.examination.rules.runtime.not_repaired import NOT_REPAIRED
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import dtype_in, elements_in, shape_in
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures import Cure
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import make_tensor
from onnxdoctor.repair import faults
from onnxdoctor.repair.agreeing import agreement
from onnxdoctor.repair.curing import Repair
from onnxdoctor.repair.results import RepairStep
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.retype import declare
from onnxdoctor.support.wording import plural, series

STEP = "sizes"
ANY_CONSTANT_SINCE = 9  # before this opset, a Constant holds only floats


def fix_sizes(repair: Repair, pins: Pins) -> list[Finding]:
    """Fixes the sizes as a step of the repair. Returns the findings that prevent it, if any."""
    workspace, model = repair.workspace, repair.subject.model
    pinned = Subject(analyse(model, pins), workspace.settings)
    if errors := [f for f in pinned.analysis.findings if faults.is_error(f, workspace)]:
        return errors
    fixed, folded = _with_sizes(pinned.analysis.proven)
    if fixed.proto == model.proto:
        return []
    sizes = [f"{name} = {size}" for name, size in pins.dims.items()]
    sizes += (f"`{name}` at {[*shape]}" for name, shape in pins.shapes.items())
    change = f"fixed {series(sizes)}"
    change += f", and folded {plural(folded, 'node')} that computed with sizes" if folded else ""
    evidence = agreement(workspace, pinned, Cure(fixed, change, ()), repair.samples)
    if not evidence.holds:
        return [Finding(NOT_REPAIRED, f"the sizes were not fixed: {evidence.text}", "pin others")]
    repair.take(workspace.subject(fixed), RepairStep(STEP, change, evidence.text, None))
    repair.feeds = evidence.feeds
    return []


def _with_sizes(analysis: Analysis) -> tuple[Model, int]:
    """Returns the model with the analysis's sizes written in, and the number of nodes folded."""
    model = analysis.model
    draft, from_sizes = Draft(model), set[str]()
    for graph in model.main.walk() if model.opsets.get("", 0) >= ANY_CONSTANT_SINCE else ():
        for node in graph.order:
            if node.op_type in ("Shape", "Size") or not from_sizes.isdisjoint(node.inputs):
                values = [analysis.value(graph, name) for name in node.outputs]
                if not node.subgraphs and all(tensors := [*map(_known, values)]):
                    from_sizes.update(node.outputs)
                    build = draft.instead_of(node)
                    for name, tensor in zip(node.outputs, tensors, strict=True):
                        build.op("Constant", into=name, value=tensor)
    for graph in model.main.walk():
        for role, declared in draft.graph(graph).declared():
            is_given = role == "input" and (graph.owner or declared.name in graph.stored)
            if (
                not is_given
                and (described := analysis.declaration(graph, declared.name)).ByteSize()
            ):
                declare(declared, described)
    fixed = draft.done()
    return fixed, _non_constant_count(model.nodes) - _non_constant_count(fixed.nodes)


def _known(value: Value | None) -> pb.TensorProto | None:
    """Returns an integer or boolean value as a tensor, if all its elements are known.

    Floats are left to the runtime, which folds them with its own rounding.
    """
    dtype, shape, elements = dtype_in(value), shape_in(value), elements_in(value)
    sizes, numbers = ([n for n in items if isinstance(n, int)] for items in (shape, elements))
    is_exact = dtype == "bool" or dtype in dtypes.INTEGER_RANGE
    if not (is_exact and elements and len(numbers) == len(elements) and len(sizes) == len(shape)):
        return None
    return make_tensor(dtype, sizes, numbers) if dtypes.BY_NAME[dtype].packing else None


def _non_constant_count(nodes: list[Node]) -> int:
    return sum(not is_constant(node) for node in nodes)
