"""What else a node may have been meant to compute. Only the right outputs can tell."""

from collections.abc import Callable, Iterator
from itertools import islice, permutations
from math import inf

import numpy as np

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute

MAX_ORDERS = 120
Ways = Iterator[tuple[str, Draft]]


def cure(subject: Subject, finding: Finding) -> Iterator[Cure]:
    if isinstance(node := finding.at, Node) and (ways := _WAYS.get(node.op_type)):
        for change, draft in ways(subject.analysis.visit(node)):
            yield Cure(draft.done(), change, [node], is_guess=True)
    raise IncurableError(
        "no other order of axes, rounding or threshold gives those outputs, and anything else "
        "would be a guess; `onnxdoctor diff --run` with a sound model names the node"
    )


def _reordered(visit: Visit) -> Ways:
    node, rank = visit.node, len(shape_in(visit.operands[0]))
    own = tuple(node.setting("perm", range(rank)[::-1]))
    orders = islice(permutations(range(rank)), MAX_ORDERS)
    for order in sorted(orders, key=lambda p: sum(a != b for a, b in zip(p, own, strict=True)))[1:]:
        draft = Draft(node.graph.model)
        set_attribute(draft.node(node), "perm", order)
        yield f"set `perm` to {list(order)}, in the place of {list(own)}", draft


def _floored(visit: Visit) -> Ways:
    if dtype_in(visit.operands[0]).startswith("int"):
        node, draft = visit.node, Draft(visit.node.graph.model)
        new = draft.before(node)
        draft.node(node).input[0] = new.op("Sub", node.inputs[0], new.op("Mod", *node.inputs))
        yield "had the integer Div round down, not toward zero", draft


def _other_sign(visit: Visit) -> Ways:
    node, draft = visit.node, Draft(visit.node.graph.model)
    if "int" in dtype_in(visit.operands[0]):
        set_attribute(draft.node(node), "fmod", 1 - node.setting("fmod", 0))
    else:  # floats have only the sign of the dividend
        (a, b), new = node.inputs, draft.instead_of(node)
        whole = new.op("Mul", b, new.op("Floor", new.op("Div", a, b)))
        new.op("Sub", a, whole, into=node.outputs[0])
    yield "gave the remainder the sign of the other operand", draft


def _thresholds(visit: Visit) -> Ways:
    """Nothing says which was rounded to the wrong side, so each is tried."""
    node = visit.node
    values, modes = (
        np.array(node.setting("nodes_values", ()), np.float32),
        node.setting("nodes_modes", ()),
    )
    # Each moves by one step, so that a value on it takes the other branch.
    sides = np.array(
        [-inf if mode in ("BRANCH_LEQ", "BRANCH_GT") else inf for mode in modes], np.float32
    )
    is_split = np.array([mode[7:] in ("LEQ", "GT", "LT", "GEQ") for mode in modes])
    distinct = np.unique(values[is_split]) if len(values) == len(modes) > 0 else values[:0]
    for chosen in [[value] for value in distinct] if len(distinct) <= MAX_ORDERS else ():
        draft, moves = Draft(node.graph.model), is_split & np.isin(values, chosen)
        moved = np.where(moves, np.nextafter(values, sides), values)
        set_attribute(draft.node(node), "nodes_values", moved.tolist())
        yield f"moved the threshold {chosen[0]:.9g} by one step of float32", draft


_WAYS: dict[str, Callable[[Visit], Ways]] = {
    "Transpose": _reordered,
    "Div": _floored,
    "Mod": _other_sign,
    "TreeEnsembleRegressor": _thresholds,
    "TreeEnsembleClassifier": _thresholds,
}
