"""Refusals that no set of features can describe. The tables say where each one holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from onnxdoctor.inference.facts import Tensor
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.targets.operation import Operation

Test = Callable[[Operation], object]
RECURRENT = "RNN GRU LSTM"


class Restriction(NamedTuple):
    operators: list[str]
    what: str  # it follows the operator's name
    remedy: str
    applies: Test


RESTRICTIONS: dict[str, Restriction] = {}


def restriction(operators: str, what: str, remedy: str) -> Callable[[Test], Test]:
    def register(test: Test) -> Test:
        RESTRICTIONS[test.__name__] = Restriction(operators.split(), what, remedy, test)
        return test

    return register


@restriction(
    "Conv ConvInteger QLinearConv com.microsoft.FusedConv",
    "with `SAME_*` padding and dilations",
    "write the padding out in `pads`",
)
def same_padding_with_dilations(node: Operation) -> bool:
    is_same = node.setting("auto_pad") in ("SAME_UPPER", "SAME_LOWER")
    return is_same and any(step > 1 for step in node.setting("dilations") or ())


@restriction(
    "MaxPool AveragePool LpPool MaxUnpool",
    "with `pads` as large as its kernel",
    "Pad the input first",
)
def pads_beyond_kernel(node: Operation) -> bool:
    pairs = zip(node.setting("pads") or (), (node.setting("kernel_shape") or ()) * 2, strict=False)
    return any(pad >= size for pad, size in pairs)


@restriction(
    RECURRENT, "with `layout` = 1", "Transpose the sequence to axis 0, and the results back"
)
def batch_first(node: Operation) -> bool:
    return bool(node.setting("layout"))


@restriction(RECURRENT, "with a `clip` of 0", "leave `clip` out, for no clipping")
def zero_clip(node: Operation) -> bool:
    return bool(node.setting("clip") == 0)


@restriction("ConstantOfShape", "whose `value` is not of shape [1]", "give `value` the shape [1]")
def scalar_fill(node: Operation) -> bool:
    value = node.setting("value")
    return isinstance(value, pb.TensorProto) and len(value.dims) != 1


@restriction("LRN", "with an even `size`", "use an odd `size`")
def even_window(node: Operation) -> bool:
    return (node.setting("size") or 1) % 2 == 0


@restriction("LRN", "whose `alpha` or `beta` is not positive", "express it with other operators")
def non_positive_factor(node: Operation) -> bool:
    return bool(min(node.setting("alpha"), node.setting("beta")) <= 0)


@restriction("Cast CastLike", "with `saturate` = 0, except to float8", "leave `saturate` out")
def needless_saturate(node: Operation) -> bool:
    to_float8 = any(slot.position is None and "float8" in slot.type for slot in node.slots)
    return node.setting("saturate") == 0 and not to_float8


@restriction("Resize", "with `antialias` in the mode nearest", "leave `antialias` out")
def nearest_antialias(node: Operation) -> bool:
    return bool(node.setting("antialias") and node.setting("mode") == "nearest")


@restriction(
    "Resize", "with `exclude_outside`, unless cubic or antialiased", "leave `exclude_outside` out"
)
def needless_exclusion(node: Operation) -> bool:
    is_wide = node.setting("mode") == "cubic" or node.setting("antialias")
    return bool(node.setting("exclude_outside") and not is_wide)


@restriction(
    "com.microsoft.GroupQueryAttention",
    "with a head size that is no multiple of 8",
    "pad each head with zeros, or export the attention unfused",
)
def odd_head_size(node: Operation) -> bool:
    heads = node.setting("num_heads") + (0 if node.has(1) else 2 * node.setting("kv_num_heads"))
    return bool(heads > 0 and (node.size(0, -1) or 0) // heads % 8)


@restriction(
    "Dropout", "in training mode", "export the model in evaluation mode, or remove the node"
)
def training_dropout(node: Operation) -> bool:
    return bool(any(node.tensor(2).elements or ()))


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


@restriction("ConvInteger", "with a zero point for each channel", "quantize the weights per tensor")
def zero_point_per_channel(node: Operation) -> bool:
    return (node.size(3, 0) or 1) > 1


@restriction("Squeeze", "without `axes` on dynamic sizes", "name the axes")
def blind_squeeze(node: Operation) -> bool:
    is_dynamic = not all(isinstance(size, int) for size in node.tensor(0).shape or ())
    return is_dynamic and not node.has(1) and node.setting("axes") is None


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


@restriction("TopK", "with a `K` of 3,840 or more", "take fewer, or select in two stages")
def large_top_k(node: Operation) -> bool:
    return max(node.tensor(1).known_ints or (node.setting("k") or 0,)) >= 3840


@restriction(
    RECURRENT,
    "whose two directions have different activations",
    "split it into a forward and a reverse node",
)
def uneven_directions(node: Operation) -> bool:
    names = node.given.get("activations") or ()
    half = len(names) // 2
    return node.setting("direction") == "bidirectional" and names[:half] != names[half:]
