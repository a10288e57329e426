"""The sliding window that convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.inference.ops.disputes import check_flags, dispute
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.window import WINDOW
from onnxdoctor.symbolic import Dim, at_least, ceildiv, equal, floordiv, minimum


class Window(NamedTuple):
    """Along one axis."""

    extent: Dim  # the kernel, dilated
    stride: int
    before: int
    after: int
    dilation: int


def per_axis(node: Call, name: str, count: int, default: int) -> Sequence[int]:
    values: Sequence[int] = node.attributes.get(name, (default,) * count)
    why = (
        "the amount before each spatial axis, then after each"
        if name == "pads"
        else "one per spatial axis"
    )
    node.length(WINDOW, f"`{name}`", len(values), count, why)
    if min(values, default=default) < default:
        raise node.fault(
            ATTRIBUTE_VALUE, f"`{name}` cannot be {list(values)}", f"use {default} or more"
        )
    return values


def auto_pad(node: Call) -> str:
    return node.attributes.get("auto_pad") or "NOTSET"


def windows(node: Call, kernel: Sequence[Dim]) -> list[Window]:
    rank = len(kernel)
    strides, dilations = per_axis(node, "strides", rank, 1), per_axis(node, "dilations", rank, 1)
    pads = per_axis(node, "pads", 2 * rank, 0)
    if auto_pad(node) != "NOTSET" and node.attributes.get("pads"):
        message = f"`pads` is set together with `auto_pad` = {auto_pad(node)}"
        if any(pads) or "Conv" in node.op_type:
            raise node.fault(ATTRIBUTE_VALUE, message, "keep one of them")
        node.tolerate(message, "remove `pads`")
    return [
        Window(
            (size - 1) * dilations[axis] + 1,
            strides[axis],
            pads[axis],
            pads[axis + rank],
            dilations[axis],
        )
        for axis, size in enumerate(kernel)
    ]


def slide(
    node: Call, x: Tensor, sizes: Sequence[Dim], kernel: Sequence[Dim], first_axis: int = 2
) -> list[Dim]:
    """How many positions the window takes on each spatial axis."""
    check_flags(node, "ceil_mode")
    is_pool = "Pool" in node.op_type
    ceil_mode = bool(node.attributes.get("ceil_mode"))
    counts = []
    for axis, (size, window) in enumerate(
        zip(sizes, windows(node, kernel), strict=True), first_axis
    ):
        padded = size + window.before + window.after
        room = padded - window.extent
        if auto_pad(node).startswith("SAME"):
            dilated = is_pool and window.dilation > 1 and window.extent != 1
            counts.append(
                _disputed(node, "`dilations`") if dilated else ceildiv(size, window.stride)
            )
            continue
        count = (ceildiv if ceil_mode else floordiv)(room, window.stride) + 1
        if ceil_mode and not node.proves(at_least(window.extent, window.stride + window.after)):
            # A last window that would start past the input is dropped.
            count = minimum(count, ceildiv(size + window.before, window.stride))
        if not node.require(at_least(count, 1)):
            message = (
                f"the window spans {show(window.extent)}, but axis {axis} has only {show(padded)}"
            )
            message += " with its padding" if padded != size else ""
            remedy = "use a smaller kernel, more padding or a larger input"
            if not is_pool or not node.proves(at_least(room, 1 - window.stride)):
                raise node.fault(WINDOW, message, remedy, (x, [axis]))
            node.tolerate(message, remedy, (x, [axis]))
            count = node.lost("runtimes disagree on a window that is larger than the input")
        elif ceil_mode and auto_pad(node) == "VALID":
            whole = floordiv(room, window.stride) + 1
            count = count if node.proves(equal(count, whole)) else _disputed(node, "`ceil_mode`")
        counts.append(count)
    return counts


def _disputed(node: Call, attribute: str) -> Dim:
    if not node.reason:  # once, however many axes it touches
        subject = f"pooling with {attribute} and `auto_pad` = {auto_pad(node)}"
        dispute(node, subject, "remove `auto_pad`, and give any padding in `pads`")
    return node.lost(node.reason)
