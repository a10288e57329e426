"""Operators that work along axes: reductions, scans, softmax and the losses."""

from __future__ import annotations

from functools import reduce

from onnxdoctor.inference import arithmetic, elements
from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Element, Tensor, UndecidedError, shaped
from onnxdoctor.inference.ops.disputes import check_flags
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.axis import AXIS
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.traits import MOVES, Traits
from onnxdoctor.symbolic import at_least

_FOLDS = {"ReduceSum": "Add", "ReduceProd": "Mul", "ReduceMin": "Min", "ReduceMax": "Max"}
_OTHERS = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare"


@op("ReduceMin", "ReduceMax", thorough=True, traits=MOVES)
@op("ReduceSum", "ReduceProd", *_OTHERS.split(), thorough=True)
def reduction(
    node: Call, data: Tensor, axes: Tensor | None, *, keepdims: int, noop_with_empty_axes: int = 0
) -> Tensor:
    check_flags(node, "keepdims", "noop_with_empty_axes")
    if axes is not None:
        node.rank(axes, 1)
    if axes is None or axes.shape == (0,):
        if noop_with_empty_axes:
            return Tensor(None, data.shape)
        if not keepdims and data.shape is None:
            return shaped()
        chosen = list(range(data.rank))
    elif axes.known_ints is None:
        count = axes.size
        if not keepdims and not isinstance(count, int):
            raise UndecidedError
        rank = data.rank - count if isinstance(count, int) and not keepdims else data.rank
        return shaped(*(node.size_from(axes) for _ in range(rank)))
    else:
        chosen = sorted({node.axis(axis, data.rank, data) for axis in axes.ints})  # may repeat
    shape = tuple(
        1 if axis in chosen else dim
        for axis, dim in enumerate(data.dims)
        if keepdims or axis not in chosen
    )
    if not data.elements or node.op_type not in _FOLDS:
        return shaped(*shape)

    def fold(a: Element, b: Element) -> Element:
        return arithmetic.binary(_FOLDS[node.op_type], a, b, data.dtype)

    return Tensor(None, shape, tuple(reduce(fold, lane) for lane in elements.lanes(data, chosen)))


@op("ArgMax", "ArgMin", thorough=True, traits=Traits(chooses=True))
def arg_extreme(node: Call, data: Tensor, *, axis: int, keepdims: int) -> Tensor:
    check_flags(node, "keepdims")
    axis = node.axis(axis, data.rank, data)
    if not node.require(
        at_least(data.dims[axis], 1), *node.empty(data.dims[:axis] + data.dims[axis + 1 :])
    ):
        raise node.fault(
            AXIS,
            f"axis {axis} is empty, so it has no {node.op_type[3:].lower()}imum",
            "use another axis",
            (data, [axis]),
        )
    kept = [1] if keepdims else []
    return shaped(*data.dims[:axis], *kept, *data.dims[axis + 1 :])


@op("CumSum", "CumProd", "LogCumSumExp")
def cumulative(node: Call, x: Tensor, axis: Tensor) -> Tensor:
    node.single(axis)
    if isinstance(axis.scalar, int):
        node.axis(axis.scalar, x.rank, x)
    return Tensor(None, x.shape)


@op("LogSoftmax", thorough=True, traits=Traits(adds=True))  # it shifts each row
@op("Softmax", "Hardmax", "LpNormalization", thorough=True)
def along_axis(node: Call, x: Tensor, *, axis: int) -> Tensor:
    if x.shape is not None:
        node.axis(axis, x.rank, x, edge=node.version < 11 and node.op_type != "LpNormalization")
    return Tensor(None, x.shape)


@op("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def loss(
    node: Call,
    scores: Tensor,
    labels: Tensor,
    weights: Tensor | None,
    *,
    reduction: str,
    ignore_index: int | None = None,
) -> list[Tensor]:
    node.rank(scores, least=2)
    batch, classes, *rest = scores.dims
    each = node.expect(OPERAND_SHAPE, labels, "the scores' shape without the classes", batch, *rest)
    node.expect(OPERAND_SHAPE, weights, "one weight per class", classes)
    if ignore_index is None:
        node.within(labels, 0, classes - 1, "label")
    return [shaped(*each) if reduction == "none" else shaped(), shaped(*scores.dims)]
