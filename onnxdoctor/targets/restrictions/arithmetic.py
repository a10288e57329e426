"""Restrictions of quantization, casts and reductions."""

from onnxdoctor.model import dtypes
from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.restrictions.registry import restriction

REDUCTIONS = (
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSum ReduceSumSquare"
)


@restriction(
    "QuantizeLinear DequantizeLinear",
    "with a zero point other than 0",
    "quantize symmetrically, to int8",
)
def asymmetric(node: Operation) -> bool:
    point = node.tensor(2)
    return any(point.elements or point.extremes or ())


@restriction("DequantizeLinear", "of int32 with a zero point other than 0", "Sub it beforehand")
def shifted_int32(node: Operation) -> bool:
    return node.tensor(0).dtype == "int32" and bool(asymmetric(node))


@restriction("DequantizeLinear", "to another type than its scale's", "Cast the result instead")
def retyping_dequantization(node: Operation) -> bool:
    wanted = dtypes.name_of(node.setting("output_dtype"))
    return len({wanted, node.tensor(1).dtype} - {None}) > 1


@restriction("ConvInteger", "with a zero point for each channel", "quantize the weights per tensor")
def zero_point_per_channel(node: Operation) -> bool:
    return (node.size(3, 0) or 1) > 1


@restriction("Cast CastLike", "with `saturate` = 0, except to float8", "leave `saturate` out")
def needless_saturate(node: Operation) -> bool:
    to_float8 = any(slot.position is None and "float8" in slot.type for slot in node.slots)
    return node.setting("saturate") == 0 and not to_float8


@restriction("Mod", "of floats with `fmod` = 0", "compute x - Floor(x / y) * y")
def floored_float_remainder(node: Operation) -> bool:
    return node.tensor(0).dtype in dtypes.FLOATS and not node.setting("fmod")


@restriction(REDUCTIONS, "on an empty tensor", "test for an empty tensor with an If")
def empty_reduction(node: Operation) -> bool:
    return 0 in (node.tensor(0).shape or ())


@restriction(REDUCTIONS, "on an empty tensor of bool", "Cast it to uint8 first")
def empty_bool_reduction(node: Operation) -> bool:
    return node.tensor(0).dtype == "bool" and bool(empty_reduction(node))


@restriction(REDUCTIONS, "with `noop_with_empty_axes` and no `axes`", "replace it with Identity")
def idle_reduction(node: Operation) -> bool:
    return bool(node.setting("noop_with_empty_axes")) and not node.has(1)


@restriction("TopK", "with a `K` of 3,840 or more", "take fewer, or select in two stages")
def large_top_k(node: Operation) -> bool:
    return max(node.tensor(1).known_ints or (node.setting("k") or 0,)) >= 3840
