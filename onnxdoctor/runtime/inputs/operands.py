"""The values that operators need in operands such as indices, shapes and axes.

They are used to generate a model's input that is read as such an operand.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from onnxdoctor.runtime.inputs.uses import Use

# The operands that hold indices. (operator, position of the indices) maps to (position of the
# tensor that they index, its axis unless an attribute names another).
_TABLES = {
    ("Gather", 1): (0, 0),
    ("GatherElements", 1): (0, 0),
    ("GatherBlockQuantized", 1): (0, 0),
    ("Scatter", 1): (0, 0),
    ("ScatterElements", 1): (0, 0),
    ("ArrayFeatureExtractor", 1): (0, -1),
    ("NegativeLogLikelihoodLoss", 1): (0, 1),
    ("SoftmaxCrossEntropyLoss", 1): (0, 1),
    ("RoiAlign", 2): (0, 0),
    ("RotaryEmbedding", 3): (1, 0),
    ("EmbedLayerNormalization", 0): (2, 0),
    ("EmbedLayerNormalization", 1): (4, 0),
    ("EmbedLayerNormalization", 8): (3, 0),
    ("QEmbedLayerNormalization", 0): (2, 0),
    ("QEmbedLayerNormalization", 1): (4, 0),
}
POSITIVE = frozenset(
    {
        *(("QuantizeLinear", 1), ("DequantizeLinear", 1), ("BatchNormalization", 4)),
        *(("Dropout", 1), ("Bernoulli", 0), ("NonMaxSuppression", 3), ("RoiAlign", 1)),
        *(("Div", 1), ("Mod", 1)),
    }
)
_TAKING_LENGTHS = ("RNN", "GRU", "LSTM", "ReverseSequence")


class Exact(NamedTuple):
    elements: Sequence[float]  # repeated as often as it takes to fill the tensor
    role: str
    is_length: bool  # whether the elements are the lengths of the sequences in a batch


def table_size(use: Use) -> int | None:
    """Returns the size of the axis that this operand indexes, or None if no such axis is known."""
    key = (use.node.op_type, use.position)
    if key in (("GatherND", 1), ("ScatterND", 1)):
        data, indices, skipped = use.shape(0), use.shape(1), use.node.setting("batch_dims", 0)
        return (
            min(data[skipped : skipped + indices[-1]], default=None) if data and indices else None
        )
    if key not in _TABLES:
        return None
    table, axis = _TABLES[key]
    shape, axis = use.shape(table), use.node.setting("axis", use.node.setting("gather_axis", axis))
    return shape[axis] if shape and -len(shape) <= axis < len(shape) else None


def exact(use: Use, count: int) -> Exact | None:
    """Returns valid elements for an operand that is a shape, a length, an axis or the like.

    `count` is the number of elements that the operand has. Other operands give None.
    """
    op_type = use.node.op_type
    rule = _RULES.get((op_type, use.position))
    if op_type.startswith("Reduce") and use.position == 1:
        rule = ("axes", _axes)
    if rule is None:
        return None
    role, make = rule
    return Exact(make(use, count) or [1], f"{role} for {op_type}", op_type in _TAKING_LENGTHS)


def _declared(use: Use, count: int) -> list[int] | None:
    """Returns the declared shape of the node's result, if its rank is `count`."""
    shape = use.result_shape
    return shape if shape and len(shape) == count else None


def _reshape(use: Use, count: int) -> list[int]:
    data = use.shape(0)
    if data is None:
        return [-1, *[1] * (count - 1)]
    folded = [*data[: count - 1], prod(data[count - 1 :])]
    return _declared(use, count) or [*folded, *[1] * (count - len(folded))]


def _expand(use: Use, count: int) -> list[int]:
    data = use.shape(0)
    return _declared(use, count) or ([1] if data is None else [*[2] * count, *data][-count:])


def _axes(_use: Use, count: int) -> list[int]:
    return list(range(count))


def _squeeze(use: Use, _count: int) -> list[int]:
    return [axis for axis, size in enumerate(use.shape(0) or [1]) if size == 1]


def _size(use: Use, axis: int) -> int:
    shape = use.shape(0) or []
    return shape[axis] if -len(shape) <= axis < len(shape) else 1


def _split(use: Use, count: int) -> list[int]:
    share, rest = divmod(_size(use, use.node.setting("axis", 0)), max(count, 1))
    return [share + (part < rest) for part in range(count)]


def _resized(use: Use, count: int) -> list[int]:
    return _declared(use, count) or (use.shape(0) or [2])[-count:]


def _key_count(use: Use) -> int:
    """Returns the number of keys in a GroupQueryAttention: those in the cache plus the new ones."""
    query, cache = use.shape(0) or [1, 1], use.shape(3) or [0, 0]
    return query[1] + cache[-2]


def _always(*elements: float) -> Callable[[Use, int], Sequence[float]]:
    return lambda _use, _count: elements


_STEPS = ("lengths", lambda use, _: [_size(use, use.node.setting("layout", 0))])
_RULES: dict[tuple[str, int], tuple[str, Callable[[Use, int], Sequence[float]]]] = {
    ("Reshape", 1): ("a shape", _reshape),
    ("Expand", 1): ("a shape", _expand),
    ("ConstantOfShape", 0): ("a shape", lambda use, count: _declared(use, count) or [2, 3, 4]),
    ("CenterCropPad", 1): ("a shape", _resized),
    ("Resize", 3): ("a shape", _resized),
    ("Resize", 2): ("scales", _always(1)),
    ("Upsample", 1): ("scales", _always(1)),
    ("Tile", 1): ("repeats", _always(2)),
    ("Pad", 1): ("pads", _always(1)),
    ("Pad", 3): ("axes", _axes),
    ("Split", 1): ("sizes", _split),
    ("SplitToSequence", 1): ("sizes", _split),
    ("Slice", 1): ("starts", _always(0)),
    ("Slice", 2): ("ends", _always(2)),
    ("Slice", 3): ("axes", _axes),
    ("Slice", 4): ("steps", _always(1)),
    ("Squeeze", 1): ("axes", _squeeze),
    ("Unsqueeze", 1): ("axes", _axes),
    ("CumSum", 1): ("an axis", _always(0)),
    ("CumProd", 1): ("an axis", _always(0)),
    ("DFT", 2): ("an axis", _always(1)),
    ("TopK", 1): ("k", lambda use, _: [min(3, _size(use, use.node.setting("axis", -1)))]),
    ("OneHot", 1): ("a depth", _always(5)),
    ("Range", 0): ("a start", _always(0)),
    ("Range", 1): ("a limit", _always(5)),
    ("Range", 2): ("a step", _always(1)),
    ("Loop", 0): ("a trip count", _always(3)),
    ("Loop", 1): ("a condition", _always(1)),
    ("SequenceAt", 1): ("a position", _always(0)),
    ("SequenceErase", 1): ("a position", _always(0)),
    ("SequenceInsert", 2): ("a position", _always(0)),
    ("ReverseSequence", 1): (
        "lengths",
        lambda use, _: [_size(use, use.node.setting("time_axis", 0))],
    ),
    ("GroupQueryAttention", 5): ("the last positions", lambda use, _: [_key_count(use) - 1]),
    ("GroupQueryAttention", 6): ("the total length", lambda use, _: [_key_count(use)]),
    ("RNN", 4): _STEPS,
    ("GRU", 4): _STEPS,
    ("LSTM", 4): _STEPS,
}
