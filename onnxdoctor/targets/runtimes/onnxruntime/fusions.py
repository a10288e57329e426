"""Valid models that a release's own optimiser fails on, so that no default session loads them."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.model import constants
from onnxdoctor.model.graph import Node
from onnxdoctor.model.release_table import Release
from onnxdoctor.targets.target import Concern, Remark

FUSES_8_BITS_SINCE = Release(1, 25)


def failed_fusions(
    analysis: Analysis, release: Release, label: str, basis: str | None
) -> Iterator[Remark]:
    """To make a MatMulNBits, it looks for the weight and scale in the node's own graph only."""
    for visit in analysis.visits("DequantizeLinear") if release >= FUSES_8_BITS_SINCE else ():
        if (outer := outer_constants(visit.node)) and _is_fused(analysis, visit):
            message = (
                f"{label} fails as it fuses this DequantizeLinear with its product, since "
                f"`{visit.node.inputs[outer[0]]}` lies in an outer graph"
            )
            remedy = "give the subgraph its own copy, or use a release before 1.25"
            concern = Concern.DOUBT if basis else Concern.REFUSAL
            yield Remark(concern, message, remedy, visit, outer[0], basis=basis)


def outer_constants(node: Node) -> list[int]:
    """Which of its weight and its scale are constants of an enclosing graph."""
    graph = node.graph
    names = enumerate(node.inputs[:2] if graph.owner else ())
    return [at for at, name in names if not graph.defines(name) and constants.named(graph, name)]


def _is_fused(analysis: Analysis, visit: Visit) -> bool:
    node, (weight, scale, *_) = visit.node, visit.operands
    owner = node.graph.owner
    # An If whose condition is constant is taken out first.
    control = analysis.value(owner.graph, owner.inputs[0]) if owner and owner.inputs else None
    is_kept = owner and (owner.op_type != "If" or (control and control.from_data))
    is_constant = not any(value and value.from_data for value in visit.operands)
    is_matrix = dtype_in(weight) in ("int8", "uint8") and len(shape_in(weight)) == 2
    if not (is_kept and is_constant and is_matrix and dtype_in(scale) == "float32"):
        return False
    readers = node.graph.readers.get(node.outputs[0], [])
    if shape_in(scale) and (len(shape_in(scale)) > 1 or node.setting("axis", 1) % 2 == 0):
        return False
    if [reader.op_type for reader, _ in readers] == ["Transpose"] and not shape_in(scale):
        # It is moved before the DequantizeLinear and folded, which makes the weight a local one.
        readers = (
            node.graph.readers.get(readers[0][0].outputs[0], [])
            if 1 in outer_constants(node)
            else []
        )
    match readers:
        case [(product, 1)] if (
            product.op_type in ("MatMul", "Gemm") and product.graph is node.graph
        ):
            makers = product.graph.makers(product.inputs[:1])
            is_plain = not (product.setting("transA") or product.setting("transB"))
            return is_plain and all(maker.op_type != "DequantizeLinear" for maker in makers)
    return False
