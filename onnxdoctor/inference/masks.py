"""What masks the scores of each Softmax: which inputs, which triangles, and with what."""

from collections.abc import Iterator, Sequence
from math import inf, prod
from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.inference.dataflow import merged, propagate
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Value
from onnxdoctor.model import tensors
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb

HALF_MASK = -1e4  # enough to mask with, and several can be added in float16


class Masking(NamedTuple):
    """One of the things that a value is masked by."""

    cause: str | Node  # an input, or a node that makes a triangle
    infinite: Node | None = None  # the node that fills it with -inf, if one does


_GUARDED = Masking("")  # something has looked at whole rows, as is done to keep one position open


def maskings(analysis: Analysis) -> Iterator[tuple[Visit, frozenset[Masking]]]:
    """Each Softmax, with what reaches it element by element. Guarded ones have no infinite mask."""
    softmaxes = list(analysis.visits("Softmax"))
    inputs = set(analysis.model.main.required_inputs)

    def given(value: Value) -> list[Masking]:
        is_input = value.maker == "input" and value.name in inputs
        return [Masking(value.name)] if is_input and len(shape_in(value)) == 2 else []

    labels = propagate(analysis, _step, given) if softmaxes else {}
    for visit in softmaxes:
        found = merged(labels.get(scores, frozenset()) for scores in visit.operands if scores)
        readers = (visit.node.graph.readers.get(name, ()) for name in visit.node.outputs)
        if _GUARDED in found or any(n.op_type in ("IsNaN", "Where") for r in readers for n, _ in r):
            found = frozenset(Masking(label.cause) for label in found - {_GUARDED})
        yield visit, found


def holds_minus_infinity(value: Value | None) -> bool:
    while value and isinstance(value.fact, Tensor) and not value.from_data:
        if value.fact.elements:
            return -inf in value.fact.elements
        if not isinstance(maker := value.maker, Node):
            break
        if isinstance(fill := maker.setting("value"), pb.TensorProto) and prod(fill.dims) == 1:
            return -inf in (tensors.numbers(fill, maker.graph.model) or ())
        value = next(iter(value.sources), None) if 0 in traits_of(maker).moves else None
    return False


def _step(visit: Visit, operands: Sequence[frozenset[Masking]]) -> frozenset[Masking]:
    node, traits = visit.node, traits_of(visit.node)
    if not traits.elementwise:
        if node.op_type.startswith("Reduce") and any(
            isinstance(m.cause, Node) for m in merged(operands)
        ):
            return frozenset([_GUARDED])
        operands = [labels for at, labels in enumerate(operands) if at in traits.moves]
    found = merged(operands)
    if _makes_triangle(visit):
        found |= {Masking(node)}
    if (
        found
        and any(map(holds_minus_infinity, visit.operands))
        and (traits.fills or node.op_type == "Trilu")
    ):
        chosen = operands[0] if node.op_type == "Where" else found
        return found | {Masking(label.cause, node) for label in chosen if label is not _GUARDED}
    if node.op_type in ("Max", "Clip"):  # which put a floor under it
        return frozenset(Masking(label.cause) for label in found)
    return found


def _makes_triangle(visit: Visit) -> bool:
    """Trilu, or an order between a column of positions and a row of them."""
    if visit.node.op_type == "Trilu":
        return True
    if not visit.node.op_type.startswith(("Less", "Greater")):
        return False
    sides = [(1, 1, *shape_in(v))[-2:] for v in visit.operands if v and not v.from_data]
    return {(rows == 1, columns == 1) for rows, columns in sides} == {(True, False), (False, True)}
