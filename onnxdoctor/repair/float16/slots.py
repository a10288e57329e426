"""Finds where a node can take either float16 or float32, and which nodes count in floats."""

from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Value
from onnxdoctor.model import schemas
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.graph import Node

HALF, SINGLE = "float16", "float32"
WIDTHS = frozenset((HALF, SINGLE))
_TYPED_BY_ATTRIBUTE = ("Cast", "ConstantOfShape")
# Their float inputs after the first are coordinates and scales, not data.
_RESIZING = ("Resize", "Upsample")
# For these operators, a small error in a position or a size is a large error in the result.
_STEPWISE, _PERIODIC = ("Floor", "Ceil", "Round", "Range", "Mod", *_RESIZING), ("Sin", "Cos")


class Slots(NamedTuple):
    """The positions of a node's inputs and outputs that can be either float16 or float32."""

    inputs: frozenset[int]
    outputs: frozenset[int]
    width: str  # the type that the node computes in before any change


def slots_of(analysis: Analysis, node: Node) -> Slots | None:
    """Returns a node's slots, or None if the node must keep its types."""
    schema, traits = schemas.of(node), traits_of(node)
    is_fixed = node.subgraphs or node.callee or is_quantised(node) or traits.random is True
    if is_fixed or not schema or is_constant(node) or any(a.ref_attr_name for a in node.attributes):
        return None
    operands, results = (
        {at: dtype_in(analysis.value(node.graph, name)) for at, name in enumerate(names) if name}
        for names in (node.inputs, node.outputs)
    )
    if not all((*operands.values(), *results.values())):
        return None
    inputs = {
        at: kind
        for at, kind in operands.items()
        if kind in WIDTHS and schema.input(at).types >= WIDTHS
        if not (at and node.op_type in _RESIZING)
    }
    variables = {schema.input(at).variable for at in inputs}
    outputs = {at: kind for at, kind in results.items() if kind in WIDTHS}
    is_free = node.op_type in _TYPED_BY_ATTRIBUTE and (node.graph.opsets.get("", 0) >= 6)
    if not is_free and any(schema.output(at).variable not in variables for at in outputs):
        return None
    kinds = [*outputs.values(), *inputs.values()]
    return Slots(frozenset(inputs), frozenset(outputs), kinds[0]) if kinds else None


def counting(analysis: Analysis, *, smooth: bool = True) -> set[Node]:
    """Returns the nodes that compute with sizes and positions as floats, and must be exact.

    float16 holds every integer only up to 2048, which short samples would never show. Without
    `smooth`, nodes that only feed Sin or Cos are left out, which leaves those that lead to a whole
    number or a decision.
    """
    visits, counted = [*analysis.visits()], set[Node]()
    for visit in visits:
        node, floats = visit.node, [v for v in visit.operands if v and dtype_in(v) in WIDTHS]
        is_whole = node.op_type == "Cast" and dtype_in(visit.operands[0]) in ("int32", "int64")
        is_derived = any(value.maker in counted for value in floats) and all(
            value.maker in counted or (not value.from_data and _is_vector(value))
            for value in floats
        )
        if (is_whole or is_derived or node.op_type == "Range") and _gives_floats(visit):
            counted.add(node)
    found: set[Node] = set()
    for visit in reversed(visits):
        node = visit.node
        decides = node.op_type in _STEPWISE or not (
            traits_of(node).reads_shape_only or _gives_floats(visit)
        )
        if node in found or decides or (smooth and node.op_type in _PERIODIC):
            operands = visit.operands[1:] if node.op_type in _RESIZING else visit.operands
            makers = counted.intersection(value.maker for value in operands if value)
            found |= makers | {node} if makers and node.op_type not in _RESIZING else makers
    return found


def deciding_in_half(analysis: Analysis) -> set[Node]:
    """Returns the nodes that already count in float16, on the way to a whole number or a decision.

    Their constants were rounded to match, so they must stay float16. For example, with log(16)
    rounded, 8 * log(2) / log(16) is 2 in float16, but just below 2 in float32.
    """
    nodes = counting(analysis, smooth=False)
    return {node for node in nodes if (slots := slots_of(analysis, node)) and slots.width == HALF}


def _gives_floats(visit: Visit) -> bool:
    return any(dtype_in(value) in WIDTHS for value in visit.results)


def _is_vector(value: Value) -> bool:
    """Returns whether at most one fixed axis is longer than 1.

    This tells the frequencies of a position encoding from the weights of a layer.
    """
    return sum(isinstance(size, int) and size > 1 for size in shape_in(value)) <= 1
