"""Operands that may come in one of several shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from onnxdoctor.core.rule import Rule
from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show_all
from onnxdoctor.inference.facts import Shape, Tensor
from onnxdoctor.support.wording import series
from onnxdoctor.symbolic import Dim, equal, is_equal

Layout: TypeAlias = "Sequence[Dim | None]"  # None is any size


def expect_any(node: Call, rule: Rule, tensor: Tensor | None, why: str, *layouts: Layout) -> None:
    """As `Call.expect`, for any of the layouts. Of several that may fit, each axis may suit any."""
    if tensor is None or tensor.shape is None:
        return
    fitting = [layout for layout in layouts if _may_fit(tensor.shape, layout)]
    if fitting and all(
        None in sizes or node.require(*(equal(have, size) for size in dict.fromkeys(sizes)))
        for have, *sizes in zip(tensor.shape, *fitting, strict=True)
    ):
        return
    alike = [layout for layout in layouts if len(layout) == tensor.rank] or layouts
    wanted = series(dict.fromkeys(map(show_all, alike)), "or")
    raise node.fault(
        rule,
        f"{node.name(tensor)} must have shape {wanted}, not {show_all(tensor.shape)}",
        f"{node.op_type} needs {why}",
        (tensor, range(tensor.rank)),
    )


def _may_fit(shape: Shape, layout: Layout) -> bool:
    return len(shape) == len(layout) and all(
        want is None or is_equal(have, want) is not False
        for have, want in zip(shape, layout, strict=True)
    )
