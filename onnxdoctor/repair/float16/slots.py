"""Which operands and results of a node can be of either width, and which nodes must be exact."""

from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis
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
_RESIZING = ("Resize", "Upsample")  # their other floats are places
# An error in a position or a size that these read is no small error in what they give.
_MAGNIFYING = ("Sin", "Cos", "Floor", "Ceil", "Round", "Range", "Mod", *_RESIZING)


class Slots(NamedTuple):
    inputs: frozenset[int]
    outputs: frozenset[int]
    width: str  # that it computes in now


def slots_of(analysis: Analysis, node: Node) -> Slots | None:
    """None for a node that must keep its types."""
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


def counting(analysis: Analysis) -> set[Node]:
    """The nodes that compute with sizes and positions as floats, where that must be exact.

    float16 counts only to 2048, which short samples would never show.
    """
    counted: set[Value] = set()
    visits = [analysis.visit(n) for g in analysis.model.main.walk() for n in g.order]
    for visit in visits:
        floats = [value for value in visit.operands if value and dtype_in(value) in WIDTHS]
        is_whole = visit.node.op_type == "Cast" and dtype_in(visit.operands[0]) in (
            "int32",
            "int64",
        )
        is_derived = any(value in counted for value in floats) and all(
            value in counted or (not value.from_data and _is_vector(value)) for value in floats
        )
        if is_whole or is_derived or visit.node.op_type == "Range":
            counted.update(value for value in visit.results if value and dtype_in(value) in WIDTHS)
    found: set[Node] = set()
    for visit in reversed(visits):
        node = visit.node
        decides = not traits_of(node).reads_shape_only and not any(
            dtype_in(v) in WIDTHS for v in visit.results
        )
        operands = visit.operands[1:] if node.op_type in _RESIZING else visit.operands
        if node in found or decides or node.op_type in _MAGNIFYING:
            makers = [v.maker for v in operands if v and v in counted and isinstance(v.maker, Node)]
            found.update([*makers, node] if makers and node.op_type not in _RESIZING else makers)
    return found


def _is_vector(value: Value) -> bool:
    """As frequencies are, and the weights of a layer are not."""
    return sum(isinstance(size, int) and size > 1 for size in shape_in(value)) <= 1
