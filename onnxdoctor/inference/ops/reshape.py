"""Reshape, whose target has two special values and may be computed from other shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show, show_all
from onnxdoctor.inference.facts import Shape, Tensor, product
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.ops.disputes import check_flags
from onnxdoctor.inference.ops.generators import entries
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.missing_attribute import MISSING_ATTRIBUTE
from onnxdoctor.inference.rules.shapes.reshape import RESHAPE
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.inference.traits import VIEWS
from onnxdoctor.symbolic import (
    Dim,
    Expr,
    at_least,
    equal,
    exact_quotient,
    floordiv,
    is_equal,
    lower,
    minimum,
    select,
)
from onnxdoctor.symbolic.conditions import NEVER

INFER, COPY = -1, 0
Factor = TypeVar("Factor")


@op("Reshape", thorough=True, traits=VIEWS)
def reshape(node: Call, data: Tensor, shape: Tensor | None, *, allowzero: int = 0) -> Tensor:
    if shape is None:
        raise node.fault(MISSING_ATTRIBUTE, "Reshape needs the attribute `shape`", "set `shape`")
    check_flags(node, "allowzero")
    target = entries(node, shape)
    _check_target(node, data, shape, target, allowzero=bool(allowzero))
    literal = INFER not in target and data.shape is not None and product(target) == data.size
    sizes = [
        _resolve(node, data, target, axis, allowzero=bool(allowzero), literal=literal)
        for axis in range(len(target))
    ]
    known = [size for size in sizes if size is not None]
    if data.shape is None or len(sizes) - len(known) > 1:
        return data.reshaped(node.size_from(shape) if size is None else size for size in sizes)
    missing = _balance(node, data, shape, known, solve=len(known) < len(sizes))
    return data.reshaped(missing if size is None else size for size in sizes)


def _check_target(
    node: Call, data: Tensor, shape: Tensor, target: Shape, *, allowzero: bool
) -> None:
    def fault(problem: str, remedy: str) -> Fault:
        return node.fault(RESHAPE, f"the target {show_all(target)} {problem}", remedy, (shape, [0]))

    if any(isinstance(size, int) and size < INFER for size in target):
        raise fault("has a negative size", "only -1 has a meaning: whatever size is left")
    if target.count(INFER) > 1:
        raise fault("has more than one -1", "give all sizes but one")
    if allowzero and INFER in target and 0 in target:
        raise fault("has both 0 and -1 with `allowzero`", "give the size that -1 stands for")
    copied = [dim for dim, size in zip(data.shape or (), target, strict=False) if size == COPY]
    if not allowzero and INFER in target and 0 in copied:
        raise fault(
            "copies a size of 0, so -1 could be any size", "give the size that -1 stands for"
        )
    if not allowzero and data.shape is not None and COPY in target[data.rank :]:
        raise fault(
            f"copies an axis that a tensor of rank {data.rank} does not have",
            "0 copies the input's size on that axis; set `allowzero` for a size of 0",
        )


def _resolve(
    node: Call, data: Tensor, target: Shape, axis: int, *, allowzero: bool, literal: bool
) -> Dim | None:
    """The size of one axis, or None if only the element count can tell."""
    size = target[axis]
    if isinstance(size, int):
        if size == COPY and not allowzero:
            return node.lost() if data.shape is None else data.shape[axis]
        return None if size == INFER else size
    if is_raw(size):
        return None
    if is_equal(size, INFER) is not False and not node.proves(at_least(size, 0)):
        if not literal and INFER not in target:
            return None
        node.require(at_least(size, 0))
    if allowzero or literal or lower(size) > 0 or data.shape is None or axis >= data.rank:
        return size
    # A computed 0 copies too. That is ignored only where it would take an empty input.
    when_zero = node.walk.knowledge.assume(equal(size, 0))
    if when_zero is None or size == data.shape[axis] or when_zero.simplify(data.size) == 0:
        return size
    return select(minimum(size, 1), size, data.shape[axis])


def _balance(node: Call, data: Tensor, shape: Tensor, known: Sequence[Dim], *, solve: bool) -> Dim:
    """Require the element counts to agree, and give the size that is left over."""
    if 0 in data.dims and (0 in known or solve):
        return node.size_from(shape) if 0 in known and solve else 0
    shared, old, new = _cancelled(data.dims, known)
    have, want = product(old), product(new)
    if have == want and not solve:
        return 1
    left = 1 if not solve or want == 0 else floordiv(have, want)
    agreed = node.walk.knowledge.residue(equal(have, want * left))
    # An empty input would balance any counts, but a model that needs one is broken all the same.
    ratio = exact_quotient(have - want * left, _common_factor(have, want))
    hopeless = agreed == NEVER or (isinstance(ratio, int) and ratio != 0)
    empty = [] if solve else [equal(dim, 0) for dim in shared]
    if hopeless or not node.require(agreed, *empty):
        wanted = f"a multiple of {show(product(known))}" if solve else show(product(known))
        raise node.fault(
            RESHAPE,
            f"cannot reshape {show_all(data.dims)} to {show_all(entries(node, shape))}",
            f"the input has {show(data.size)} elements, and the target needs {wanted}",
            (data, [axis for axis, dim in enumerate(data.dims) if dim not in shared]),
        )
    return left


def _common_factor(a: Dim, b: Dim) -> Dim:
    """The product of symbols that two single terms share, as `batch*seq` in 384* and 416*."""
    if isinstance(a, Expr) and isinstance(b, Expr) and len(a.terms) == len(b.terms) == 1:
        shared, _, _ = _cancelled(a.terms[0][0], b.terms[0][0])
        return product(atom.dim for atom in shared)
    return 1


def _cancelled(
    a: Sequence[Factor], b: Sequence[Factor]
) -> tuple[list[Factor], list[Factor], list[Factor]]:
    """The factors that two products share, and those that are left of each."""
    shared, first, second = [], [], list(b)
    for factor in a:
        if factor in second:
            second.remove(factor)
            shared.append(factor)
        else:
            first.append(factor)
    return shared, first, second
