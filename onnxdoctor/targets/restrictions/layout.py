"""Restrictions of operators that move data, and of control flow."""

from math import inf

from onnxdoctor.inference.axes import shape_in
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.targets.operation import Operation, is_static
from onnxdoctor.targets.restrictions.registry import restriction


@restriction("ConstantOfShape", "whose `value` is not of shape [1]", "give `value` the shape [1]")
def scalar_fill(node: Operation) -> bool:
    value = node.setting("value")
    return isinstance(value, pb.TensorProto) and len(value.dims) != 1


@restriction("Squeeze", "without `axes` on dynamic sizes", "name the axes")
def blind_squeeze(node: Operation) -> bool:
    is_dynamic = not all(isinstance(size, int) for size in node.tensor(0).shape or ())
    return is_dynamic and not node.has(1) and node.setting("axes") is None


@restriction("Flatten", "with a negative `axis` before opset 11", "count `axis` from the front")
def early_negative_axis(node: Operation) -> bool:
    return node.since < 11 and bool(node.setting("axis") < 0)


@restriction("Pad", "that cuts more than an axis has", "Slice first, and then Pad")
def cut_beyond_size(node: Operation) -> bool:
    pads, rank = node.tensor(1).known_ints or (), len(node.tensor(0).shape or ())
    if node.has(3) or len(pads) != 2 * rank:
        return False
    cuts = (min(pads[axis], 0) + min(pads[rank + axis], 0) for axis in range(rank))
    return any(-cut > (node.size(0, axis) or inf) for axis, cut in enumerate(cuts))


@restriction("Pad", "that reflects more than an axis has", "reflect in several smaller steps")
def reflection_beyond_size(node: Operation) -> bool:
    pads, rank = node.tensor(1).known_ints or (), len(node.tensor(0).shape or ())
    axes = (node.tensor(3).known_ints or ()) if node.has(3) else range(rank)
    if node.setting("mode") != "reflect" or len(pads) != 2 * len(axes):
        return False
    for axis, *ends in zip(axes, pads, pads[len(axes) :], strict=False):
        left = (node.size(0, axis) or inf) + sum(min(end, 0) for end in ends)
        if max(ends) >= left > 0:
            return True
    return False


@restriction("Pad", "with constant `axes` of type int32", "store `axes` as int64")
def narrow_axes(node: Operation) -> bool:
    return node.tensor(3).dtype == "int32" and node.fixed[3]


@restriction("SplitToSequence", "with `split` and `keepdims` = 0", "leave `keepdims` out")
def squeezed_chunks(node: Operation) -> bool:
    is_long = node.tensor(1).shape == () and node.tensor(1).scalar not in (None, 1)
    return is_long and node.setting("keepdims") == 0


@restriction("ScatterND ScatterElements", "that adds or multiplies float16", "Cast to float32")
def half_scatter(node: Operation) -> bool:
    return node.tensor(0).dtype == "float16" and node.setting("reduction") in ("add", "mul")


@restriction(
    "If",
    "whose branches give different ranks",
    "fix the size that the condition tests, or squeeze that axis unconditionally",
)
def uneven_branches(node: Operation) -> bool:
    outputs = zip(*(body.outputs for body in node.visits[0].bodies if body.runs), strict=False)
    shapes = ([v.fact.shape for v in pair if v and isinstance(v.fact, Tensor)] for pair in outputs)
    return any(len({len(shape) for shape in pair if shape is not None}) > 1 for pair in shapes)


@restriction("Loop", "with scan outputs and no trip count", "give the Loop its trip count `M`")
def unbounded_scan(node: Operation) -> bool:
    return not node.has(0) and len(node.results) > len(node.operands) - 2


@restriction("Split", "into parts of different sizes", "use a Slice for each part")
def uneven_split(node: Operation) -> bool:
    shapes = {shape_in(value) for value in node.results if is_static(value)}
    return len(shapes) > 1


@restriction("Pad", "with negative `pads`", "Slice first, and then Pad")
def negative_pads(node: Operation) -> bool:
    return min(node.tensor(1).known_ints or node.setting("pads") or (0,)) < 0
