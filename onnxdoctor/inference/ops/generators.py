"""Operators that make tensors from attributes, shapes or chance."""

from __future__ import annotations

import math
from collections.abc import Sequence

from onnxdoctor.inference import arithmetic
from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.elements import numbers
from onnxdoctor.inference.facts import (
    Element,
    Ratio,
    Shape,
    Tensor,
    UndecidedError,
    is_small,
    shaped,
    vector,
)
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.operators.operand_value import OPERAND_VALUE
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.inference.traits import RANDOM, READS_SHAPE, SIZED_BY_VALUES, Traits
from onnxdoctor.model import constants
from onnxdoctor.model.attributes import filled_types
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import Dim, Expr, ceildiv, lower, maximum, upper

MAX_RANK = 256


def entries(node: Call, operand: Tensor) -> Shape:
    """The elements of a shape operand, with a fresh size for each that is not known."""
    node.rank(operand, 1)
    try:
        return operand.sizes
    except UndecidedError:
        count = operand.dims[0]
        if not isinstance(count, int) or count > MAX_RANK:
            raise
        known = operand.elements or (None,) * count
        return tuple(e if isinstance(e, int | Expr) else node.size_from(operand) for e in known)


@op("Constant", thorough=True)
def constant(node: Call) -> Tensor:
    given = [name for name in node.attributes if name in node.schema.attributes]
    if len(given) != 1:
        raise node.fault(
            ATTRIBUTE_VALUE,
            f"Constant needs exactly one value, but has {quoted(given) or 'none'}",
            f"set one of {quoted(node.schema.attributes, 'or')}",
        )
    attribute = next(a for a in node.bound if a.name == given[0])
    if not filled_types(attribute) and not isinstance(node.attributes[given[0]], tuple):
        node.tolerate(f"`{given[0]}` is left empty, which onnx refuses", "store the value, even 0")
    tensor = constants.decode(attribute)
    return Tensor() if tensor is None else node.stored(tensor)


@op("ConstantOfShape", thorough=True, traits=Traits(fills=True))
def constant_of_shape(node: Call, shape: Tensor, *, value: pb.TensorProto | None = None) -> Tensor:
    fill = node.stored(value) if value else vector([0.0], "float32")
    if fill.shape is not None and fill.size != 1:
        raise node.fault(
            ATTRIBUTE_VALUE, f"`value` holds {show(fill.size)} elements", "give a tensor of one"
        )
    if fill.shape not in (None, (1,)):
        node.tolerate("`value` is not a vector of one", "give it the shape [1]")
    try:
        dims = tuple(node.size(dim, shape) for dim in entries(node, shape))
    except UndecidedError:
        return Tensor(fill.dtype)
    element = fill.elements[0] if fill.elements else None
    if element is not None and is_small(dims):
        return Tensor(fill.dtype, dims, (element,) * math.prod(numbers(dims)))
    whole = _whole(element)
    return Tensor(fill.dtype, dims, span=None if whole is None else (whole, whole))


def _whole(element: Element) -> Dim | None:
    if isinstance(element, int | Expr):
        return element
    ratio = arithmetic.exact(element)
    return ratio.top if ratio and ratio.bottom == 1 else None


@op("Shape", thorough=True, traits=READS_SHAPE)
def shape_of(node: Call, x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    if x.shape is None:
        return shaped(node.lost())
    return vector(x.shape[start:end])


@op("Size", thorough=True, traits=READS_SHAPE)
def size_of(_node: Call, x: Tensor) -> Tensor:
    return Tensor(None, (), None if x.shape is None else (x.size,))


@op("Range", thorough=True, traits=SIZED_BY_VALUES)
def range_(node: Call, start: Tensor, limit: Tensor, delta: Tensor | None) -> Tensor:
    node.single(start, limit, delta)
    operands = (start, limit, delta or vector([1]))
    values = [t.elements[0] if t.elements else None for t in operands]
    if values[2] == 0:
        raise node.fault(OPERAND_VALUE, "the step of Range is 0", "use a step other than 0")
    ratios = [Ratio(v) if isinstance(v, int | Expr) else arithmetic.exact(v) for v in values]
    first, last, stride = ratios
    if not (first and last and stride) or lower(stride.top) < 0 < upper(stride.top):
        unknown = next((t for t, r in zip(operands, ratios, strict=True) if not r), delta)
        return shaped(node.size_from(unknown))
    distance = (last.top * first.bottom - first.top * last.bottom) * stride.bottom
    pace = stride.top * first.bottom * last.bottom
    count = maximum(0, ceildiv(distance, pace) if lower(pace) >= 0 else ceildiv(-distance, -pace))
    count = node.name_size(count, limit)
    if start.dtype not in ("int32", "int64"):
        return shaped(count)
    if isinstance(count, int) and is_small((count,)):
        return vector(first.top + stride.top * i for i in range(count))
    ends = (first.top, last.top - 1 if stride.top == 1 else first.top + stride.top * (count - 1))
    span = ends if lower(pace) >= 0 else (ends[1], ends[0])
    return Tensor(None, (count,), span=None if any(map(is_raw, ends)) else span)


@op("EyeLike", traits=READS_SHAPE)
def eye_like(node: Call, x: Tensor) -> Tensor:
    return Tensor(node.dtype("dtype", x.dtype), node.unpack(x, 2))


@op("RandomNormalLike", "RandomUniformLike", "Bernoulli", traits=RANDOM)
def random_like(node: Call, x: Tensor) -> Tensor:
    return Tensor(node.dtype("dtype", x.dtype), x.shape)


@op("RandomNormal", "RandomUniform", traits=RANDOM)
def random(node: Call, *, shape: Sequence[int]) -> Tensor:
    if min(shape, default=0) < 0:
        raise node.fault(
            ATTRIBUTE_VALUE, f"`shape` {list(shape)} is negative", "use sizes of 0 or more"
        )
    return Tensor(node.dtype("dtype"), tuple(shape))


@op("Multinomial", traits=RANDOM)
def multinomial(node: Call, x: Tensor, *, sample_size: int) -> Tensor:
    node.positive(sample_size=sample_size)
    return Tensor(node.dtype("dtype"), (node.unpack(x, 2)[0], sample_size))


@op("OneHot", thorough=True, traits=SIZED_BY_VALUES)
def one_hot(node: Call, indices: Tensor, depth: Tensor, values: Tensor, *, axis: int) -> Tensor:
    node.single(depth)
    node.expect(OPERAND_SHAPE, values, "an off value and an on value", 2)
    classes = arithmetic.cast(depth.elements[0], "int64") if depth.elements else None
    count = node.size(classes, depth) if isinstance(classes, int | Expr) else node.size_from(depth)
    axis = node.axis(axis, indices.rank + 1)
    return shaped(*indices.dims[:axis], count, *indices.dims[axis:])
