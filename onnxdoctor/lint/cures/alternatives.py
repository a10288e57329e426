"""Guesses what else a node may have been meant to compute.

Only the right outputs can confirm it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, permutations
from math import inf
from typing import Any, NamedTuple

import numpy as np

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute

MAX_ORDERS = 120  # the most permutations, or single tree thresholds, that are tried for one node
_POST_TRANSFORMS = ("SOFTMAX", "LOGISTIC", "NONE", "PROBIT", "SOFTMAX_ZERO")


class Way(NamedTuple):
    """One alternative meaning of a node, with the edit that gives it that meaning."""

    change: str  # what the edit did, for the report of `repair`
    trial: str  # the edit in words that follow the node's name, as in "given the `axis` 1"
    remedy: str  # the edit as advice to the user
    edit: Callable[[], Draft]


def cure(subject: Subject, finding: Finding) -> Iterator[Cure]:
    if isinstance(node := finding.at, Node):
        for way in ways_of(subject.analysis.visit(node)):
            yield Cure(way.edit().done(), way.change, [node], is_guess=True)
    raise IncurableError(
        "no other order of axes, rounding or threshold gives those outputs, and anything else "
        "would be a guess; `onnxdoctor diff --run` with a sound model names the node"
    )


def ways_of(visit: Visit, operand: Array | None = None) -> Iterator[Way]:
    """Yields the alternatives for a node.

    `operand` is the value of the node's first input in a run, if that is known.
    """
    node = visit.node
    if node.domain == "ai.onnx.ml" and node.op_type.endswith(("Classifier", "Regressor")):
        own = node.setting("post_transform", "NONE")
        yield from (_setting(node, "post_transform", own, n) for n in _POST_TRANSFORMS if n != own)
        yield from _thresholds(node, operand)
    elif ways := _WAYS.get(node.op_type):
        yield from ways(visit)


def _with(node: Node, name: str, value: Any) -> Draft:
    draft = Draft(node.graph.model)
    set_attribute(draft.node(node), name, value)
    return draft


def _setting(node: Node, name: str, old: Any, new: Any) -> Way:
    return Way(
        f"set `{name}` to {new}, in the place of {old}",
        f"given the `{name}` {new} in the place of {old}",
        f"set `{name}` to {new}",
        lambda: _with(node, name, new),
    )


def _reordered(visit: Visit) -> Iterator[Way]:
    node, rank = visit.node, len(shape_in(visit.operands[0]))
    own = list(node.setting("perm", range(rank)[::-1]))
    orders = islice(permutations(range(rank)), MAX_ORDERS) if len(own) == rank else ()
    for order in sorted(orders, key=lambda p: sum(a != b for a, b in zip(p, own, strict=True)))[1:]:
        yield _setting(node, "perm", own, list(order))


def _other_axis(visit: Visit) -> Iterator[Way]:
    node, rank = visit.node, len(shape_in(visit.operands[0]))
    own = node.setting("axis", -1 if node.graph.opsets.get("", 0) >= 13 else 1)
    return (_setting(node, "axis", own, axis) for axis in range(rank) if axis != own % rank)


def _floored(visit: Visit) -> Iterator[Way]:
    def edit() -> Draft:
        node, draft = visit.node, Draft(visit.node.graph.model)
        new = draft.before(node)
        draft.node(node).input[0] = new.op("Sub", node.inputs[0], new.op("Mod", *node.inputs))
        return draft

    if dtype_in(visit.operands[0]).startswith("int"):
        yield Way(
            "had the integer Div round down, not toward zero",
            "taking the floor like Python's //, where a negative operand truncates toward zero",
            "subtract Mod(a, b) before dividing, or divide as floats and Floor",
            edit,
        )


def _other_sign(visit: Visit) -> Iterator[Way]:
    node = visit.node

    def edit() -> Draft:
        if "int" in dtype_in(visit.operands[0]):
            return _with(node, "fmod", 1 - node.setting("fmod", 0))
        draft = Draft(node.graph.model)  # on floats, Mod always takes the dividend's sign
        (a, b), new = node.inputs, draft.instead_of(node)
        whole = new.op("Mul", b, new.op("Floor", new.op("Div", a, b)))
        new.op("Sub", a, whole, into=node.outputs[0])
        return draft

    sign = "divisor" if node.setting("fmod") else "dividend"
    trial = f"giving a remainder that has the sign of the {sign}"
    yield Way("gave the remainder the sign of the other operand", trial, "change `fmod`", edit)


def _thresholds(node: Node, operand: Array | None) -> Iterator[Way]:
    """Yields edits that move a tree's thresholds by one step of float32.

    Nothing says which threshold was rounded to the wrong side, so each is tried alone. Given an
    `operand`, only those that it sits on exactly are tried, and then all of those together.
    """
    values = np.array(node.setting("nodes_values", ()), np.float32)
    modes, features = node.setting("nodes_modes", ()), node.setting("nodes_featureids", ())
    if not len(values) == len(modes) == len(features) > 0:
        return
    # The direction in which to move each threshold, so that a value on it takes the other branch.
    sides = np.array(
        [-inf if mode in ("BRANCH_LEQ", "BRANCH_GT") else inf for mode in modes], np.float32
    )
    is_split = np.array([mode[7:] in ("LEQ", "GT", "LT", "GEQ") for mode in modes])
    if operand is not None and max(features) < (rows := np.atleast_2d(operand)).shape[-1]:
        met = [{*column.astype(np.float32).ravel().tolist()} for column in np.moveaxis(rows, -1, 0)]
        is_split &= [
            value in met[feature] for value, feature in zip(values.tolist(), features, strict=True)
        ]
    distinct = np.unique(values[is_split]).tolist()
    groups = [[value] for value in distinct] if len(distinct) <= MAX_ORDERS else []
    for chosen in groups + ([distinct] if distinct[1:] and operand is not None else []):
        moved = np.where(is_split & np.isin(values, chosen), np.nextafter(values, sides), values)
        which = f"the threshold {chosen[0]:.9g}" + (
            f" and {len(chosen) - 1:,} more" if chosen[1:] else ""
        )
        yield Way(
            f"moved {which} by one step of float32",
            f"having {which}, on which the input sits exactly, moved by one step of float32",
            "round each threshold from float64 toward the side that its test leaves out",
            partial(_with, node, "nodes_values", moved.tolist()),
        )


_WAYS: dict[str, Callable[[Visit], Iterator[Way]]] = {
    "Transpose": _reordered,
    "Div": _floored,
    "Mod": _other_sign,
    "Softmax": _other_axis,
    "LogSoftmax": _other_axis,
}
