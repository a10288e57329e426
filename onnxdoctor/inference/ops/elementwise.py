"""Operators that work element by element."""

from __future__ import annotations

from functools import partial, reduce

from onnxdoctor.inference import arithmetic
from onnxdoctor.inference.call import Call
from onnxdoctor.inference.elements import combine
from onnxdoctor.inference.facts import Element, Fact, Shape, Tensor, shaped
from onnxdoctor.inference.ops.disputes import dispute
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.operators.operand_value import OPERAND_VALUE
from onnxdoctor.inference.rules.shapes.broadcast import BROADCAST
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.traits import ADDS, ELEMENTWISE, EVERY, MOVES, Traits, dropping
from onnxdoctor.model.dtypes import FLOATS
from onnxdoctor.symbolic import Dim, equal, is_equal

BROADCASTS_SINCE = 7

_SAME_SHAPE = """
Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Expm1 Floor Gelu
HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Log1p Mish Neg Not Reciprocal RegexFullMatch Relu
Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu
"""
_COMPARISONS = {  # as a relation, and whether the operands swap
    "Equal": ("==", False),
    "Greater": (">", False),
    "GreaterOrEqual": (">=", False),
    "Less": (">", True),
    "LessOrEqual": (">=", True),
}


@op("Identity", thorough=True, traits=Traits((0,), views=True, elementwise=True))
def identity(_node: Call, x: Fact) -> Fact:
    return x


@op(*_SAME_SHAPE.split(), thorough=True, traits=ELEMENTWISE)
def same_shape(node: Call, x: Tensor) -> Tensor:
    if x.elements is None or node.op_type not in arithmetic.UNARY:
        return Tensor(None, x.shape)
    return Tensor(
        None, x.shape, tuple(arithmetic.unary(node.op_type, e, x.dtype) for e in x.elements)
    )


def _pair_shape(node: Call, a: Tensor, b: Tensor) -> Shape:
    if node.version >= BROADCASTS_SINCE:
        return node.broadcast(a, b)
    if not node.attributes.get("broadcast"):
        why = "operands of one shape before opset 7, unless `broadcast` is 1"
        return node.expect(BROADCAST, b, why, *a.dims)
    if b.shape is not None:
        _check_stretch(node, a, b)
    return a.dims


def _check_stretch(node: Call, a: Tensor, b: Tensor) -> None:
    """Before opset 7, B meets a run of A's axes: the last ones, or those from `axis` on."""
    spare = a.rank - b.rank
    start = node.attributes.get("axis", spare)
    if start < 0 <= spare:  # which the specification gives no meaning
        return
    if spare >= 0 and node.proves(equal(b.size, 1)):
        return
    if spare >= 0 and start > spare:
        raise node.fault(
            BROADCAST,
            f"{node.name(b)} has rank {b.rank}, so it cannot start at axis {start} of {a.rank}",
            f"use an `axis` from 0 to {spare}",
            (b, range(b.rank)),
        )
    met = a.dims[start : start + b.rank] if spare >= 0 else a.dims
    node.broadcast_onto(b, met, f"the axes of {node.name(a)}")


@op("Add", "Sub", thorough=True, traits=ADDS)
@op("Mul", "Div", thorough=True, traits=Traits(elementwise=True, multiplies=True))
@op("Pow", "And", "Or", "Xor", "Mod", thorough=True, traits=ELEMENTWISE)
def calculate(node: Call, a: Tensor, b: Tensor, *, fmod: int = 0) -> Tensor:
    name = "FMod" if fmod else node.op_type
    if name == "Mod" and a.dtype in FLOATS and node.version < 28:
        raise node.fault(ATTRIBUTE_VALUE, f"Mod of {a.dtype} needs `fmod` = 1", "set `fmod` to 1")
    shape = _pair_shape(node, a, b)
    by_zero = name in ("Div", "Mod", "FMod") and b.dtype not in FLOATS and 0 in (b.elements or ())
    if by_zero and not node.may_be_empty(shape):
        raise node.fault(
            OPERAND_VALUE, f"{node.op_type} divides an integer by zero", "correct the divisor"
        )
    if node.version < BROADCASTS_SINCE:
        return shaped(*shape)
    elements = combine(shape, lambda x, y: arithmetic.binary(name, x, y, a.dtype), a, b)
    return Tensor(None, shape, elements, None if elements else _shifted_span(name, a, b))


def _shifted_span(name: str, a: Tensor, b: Tensor) -> tuple[Dim, Dim] | None:
    if name == "Add" and b.span:
        a, b = b, a
    if a.span is None or b.scalar is None or name not in ("Add", "Sub") or a.dtype != "int64":
        return None
    shift = b.scalar if name == "Add" else -b.scalar
    return a.span[0] + shift, a.span[1] + shift


@op(*_COMPARISONS, thorough=True, traits=Traits(elementwise=True, compares=True))
def compare(node: Call, a: Tensor, b: Tensor) -> Tensor:
    shape = _pair_shape(node, a, b)
    if node.version < BROADCASTS_SINCE:
        return shaped(*shape)
    relation, swap = _COMPARISONS[node.op_type]
    operands = (b, a) if swap else (a, b)
    return Tensor(None, shape, combine(shape, partial(arithmetic.compare, relation), *operands))


@op(
    "BitShift",
    "BitwiseAnd",
    "BitwiseOr",
    "BitwiseXor",
    "StringConcat",
    thorough=True,
    traits=ELEMENTWISE,
)
def broadcasting(node: Call, a: Tensor, b: Tensor) -> Tensor:
    return shaped(*node.broadcast(a, b))


@op("Min", "Max", thorough=True, traits=Traits(EVERY, elementwise=True, compares=True))
@op("Sum", "Mean", thorough=True, traits=ADDS)
def variadic(node: Call, *inputs: Tensor) -> Tensor:
    for other in inputs[1:] if node.version < 8 else ():
        node.expect(BROADCAST, other, "inputs of one shape before opset 8", *inputs[0].dims)
    shape = node.broadcast(*inputs)
    name = "Add" if node.op_type == "Sum" else node.op_type

    def fold(*values: Element) -> Element:
        return reduce(lambda x, y: arithmetic.binary(name, x, y, inputs[0].dtype), values)

    return Tensor(None, shape, combine(shape, fold, *inputs))


@op("Where", thorough=True, traits=Traits((1, 2), fills=True, elementwise=True, compares=True))
def where(node: Call, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    shape = node.broadcast(condition, x, y)
    return Tensor(None, shape, combine(shape, arithmetic.where, condition, x, y))


@op("Clip", thorough=True, traits=Traits(EVERY, elementwise=True, compares=True))
def clip(node: Call, x: Tensor, min: Tensor | None, max: Tensor | None) -> Tensor:  # noqa: A002
    node.single(min, max)
    elements = x.elements
    for name, limit in (("Max", min), ("Min", max)):
        if limit is not None and elements is not None:
            edge = limit.elements[0] if limit.elements else None
            elements = tuple(arithmetic.binary(name, e, edge, x.dtype) for e in elements)
    return Tensor(None, x.shape, elements)


@op("PRelu", thorough=True, traits=ELEMENTWISE)
def prelu(node: Call, x: Tensor, slope: Tensor) -> Tensor:
    if node.version < BROADCASTS_SINCE or slope.shape is None:
        return Tensor(None, x.shape)
    shape = node.broadcast(x, slope)  # the specification stretches only the slope
    pairs = zip(x.dims, shape[len(shape) - x.rank :], strict=True)
    grown = [axis for axis, (old, new) in enumerate(pairs) if is_equal(old, new) is False]
    if not grown and len(shape) == x.rank:
        return shaped(*shape)
    dispute(node, "a slope that is larger than `X`", "Expand `X` first", (slope, range(slope.rank)))
    if len(shape) > x.rank:
        return Tensor()
    return shaped(*(node.lost(node.reason) if i in grown else d for i, d in enumerate(shape)))


@op("Cast", thorough=True, traits=Traits((0,), elementwise=True, sized_by_values=True))
def cast(node: Call, x: Tensor) -> Tensor:
    return _converted(x, node.dtype("to"))


@op("CastLike", thorough=True, traits=MOVES)
def cast_like(_node: Call, x: Tensor, like: Tensor) -> Tensor:
    return _converted(x, like.dtype)


def _converted(x: Tensor, dtype: str | None) -> Tensor:
    if dtype == x.dtype:
        return x
    elements = x.elements and tuple(arithmetic.cast(e, dtype) for e in x.elements)
    keeps_span = dtype in ("int32", "int64") or x.span in ((0, 0), (1, 1))
    span = (
        x.span
        if keeps_span and all(arithmetic.fit(e, "int32") == e for e in x.span or ())
        else None
    )
    return Tensor(dtype, x.shape, elements, span)


@op("Dropout", traits=dropping(ratio=1, training=2))
def dropout(node: Call, x: Tensor, ratio: Tensor | None, training: Tensor | None) -> list[Tensor]:
    node.single(ratio, training)
    share = ratio.elements[0] if ratio and ratio.elements else None
    if isinstance(share, float) and not 0 <= share < 1 and training and training.scalar == 1:
        raise node.fault(
            OPERAND_VALUE, f"the dropout ratio is {share:g}", "use a ratio from 0 up to, but not, 1"
        )
    return [Tensor(None, x.shape)] * 2


@op("SwiGLU", "GeGLU")
def gated(node: Call, a: Tensor, b: Tensor) -> Tensor:
    return shaped(*node.expect(OPERAND_SHAPE, b, "a gate and a value of one shape", *a.dims))
