"""Which nodes compute in quantised integers."""

import re
from collections.abc import Iterable

from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Node

FEW_LEVELS = 4  # steps of a scale: what is left of a tensor that has no more is lost
# By name, since that also covers the operators of onnxruntime that have no shape function here.
_QUANTISED = re.compile(r"uantize|^Q[A-Z]|Integer|NBits|Bnb4")
# Where an operator has its result's scale, with the zero point after it. The rest have one operand.
_RESULT_SCALE = {"QLinearConcat": 0, "QGemm": 7, "QLinearWhere": 7}
_RESULT_SCALE |= dict.fromkeys(("QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"), 6)


def is_quantised(node: Node) -> bool:
    return is_quantised_operator(node.op_type)


def is_quantised_operator(op_type: str) -> bool:
    return bool(_QUANTISED.search(op_type))


def bits_of(node: Node, operand_types: Iterable[str]) -> int:
    """How many bits the coarsest operand of a quantised node has. Some pack them into bytes."""
    packed = 4 if node.op_type in ("MatMulNBits", "MatMulBnb4") else 8
    stated: int = node.setting("bits", packed)
    return min(stated, *(dtypes.BY_NAME[name].bits or 8 for name in operand_types if name), 8)


def finds_its_scale(node: Node) -> bool:
    """At run time, and one for the whole tensor."""
    return node.op_type.startswith("DynamicQuantize")


def result_scale(node: Node) -> list[str]:
    """The scale and the zero point of a node that gives quantised integers. Empty for any other."""
    if not node.op_type.startswith(("QLinear", "QGemm")):
        return []
    at = _RESULT_SCALE.get(node.op_type, 3)
    names = node.inputs[at : at + 2]
    return names if len(names) == 2 and all(names) else []


SATURATED_BIAS_CURE = "raise the scale of that channel's weights, or leave the bias in float"


def is_saturated(level: float) -> bool:
    """For a bias in int32. A quantiser that clips in float32 stops up to 128 short of the limit."""
    return abs(level) >= 2**31 - 128
