"""If."""

from __future__ import annotations

from functools import partial

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show, type_name
from onnxdoctor.inference.facts import Fact, Seq, Tensor, join, types_clash
from onnxdoctor.inference.faults import row
from onnxdoctor.inference.ops import subgraphs
from onnxdoctor.inference.ops.sequences import blame_creator
from onnxdoctor.inference.ops.subgraphs import Pass
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.control_flow.branch_mismatch import BRANCH_MISMATCH
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.rules.types.sequence_elem_type import SEQUENCE_ELEM_TYPE
from onnxdoctor.inference.traits import SIZED_BY_VALUES
from onnxdoctor.symbolic import (
    Dim,
    Knowledge,
    SizeKind,
    at_least,
    lower,
    maximum,
    minimum,
    select,
    symbols_of,
)

ROLES = ("then_branch", "else_branch")


@op("If", traits=SIZED_BY_VALUES)
def if_(node: Call, condition: Tensor) -> list[Fact]:
    layout = "a branch takes nothing, and gives one value per output of the If"
    bodies = [subgraphs.body_of(node, role, 0, node.outputs, layout) for role in ROLES]
    if condition.shape and node.same(condition.size, 1) is None:
        raise node.fault(
            OPERAND_SHAPE,
            f"the condition must hold one element, not {show(condition.size)}",
            "reduce it first, or use Where to choose element by element",
            (condition, range(condition.rank)),
        )
    flag, known = condition.scalar, node.walk.knowledge
    given = (
        [known, known]
        if flag is None
        else [known.assume(at_least(flag, 1)), known.assume(at_least(0, flag))]
    )
    passes = [subgraphs.run(node, body, knowledge=k) for body, k in zip(bodies, given, strict=True)]
    live = [done for done, knowledge in zip(passes, given, strict=True) if knowledge]
    for done, knowledge in zip(passes, given, strict=True):
        if knowledge is None:
            subgraphs.adopt_dead(node, done)
        elif len(live) == 2 and not _is_reachable(node, flag, knowledge):
            subgraphs.adopt_dead(node, done, proven=False)
            node.inner += done.values
        else:
            subgraphs.adopt(node, done, certain=len(live) == 1)
    for index in range(node.outputs):
        _check_types(node, passes, index)
    if len(live) == 1:
        return live[0].facts
    node.inner.append(node.operands[0])
    if not any(value and value.loss for value in node.inner):
        node.reason = "its branches give different ranks"
    merge = partial(_merge, node, flag, passes)
    return [join(a, b, merge) for a, b in zip(passes[0].facts, passes[1].facts, strict=True)]


def _is_reachable(node: Call, flag: Dim | None, given: Knowledge) -> bool:
    """Not where the condition is merely beyond us, or where it guards against an empty input."""
    if flag is None:
        return any(value.from_data for value in node.operands if value)
    return all(
        s.kind is not SizeKind.LOST and given.simplify(s.dim) != 0 for s in symbols_of([flag])
    )


def _merge(node: Call, flag: Dim | None, passes: list[Pass], a: Dim, b: Dim) -> Dim:
    """One size that is `a` where the first branch runs and `b` where the second does."""
    if any(symbol.kind is SizeKind.LOST for symbol in symbols_of([a, b])):
        return node.lost("the size is not known in one of its branches")
    first, second = (done.progress.knowledge.simplify for done in passes)
    for candidate in (a, b, minimum(a, b), maximum(a, b)):
        if first(candidate) == first(a) and second(candidate) == second(b):
            return candidate
    if flag is not None:
        return select(flag, a, b)
    low = max(0, min(lower(a), lower(b)))
    return node.data_size("it depends on which branch runs", int(low), maximum(a, b))


def _check_types(node: Call, passes: list[Pass], index: int) -> None:
    a, b = (done.facts[index] for done in passes)
    values = [done.values[index] for done in passes]
    if not types_clash(a, b):
        return
    fault = node.fault(
        BRANCH_MISMATCH,
        f"the branches give {type_name(a)} and {type_name(b)} for `{node.node.outputs[index]}`",
        "both must give one type: add a Cast to one of them",
    )
    fault.rows = tuple(
        row(role, value, node.walk.knowledge, ())
        for role, value in zip(ROLES, values, strict=True)
        if value
    )
    if isinstance(a, Seq) and isinstance(b, Seq):
        fault.rule = SEQUENCE_ELEM_TYPE
        empty, other = (values[0], b) if a.length == 0 else (values[1], a)
        blame_creator(
            node, fault, empty, other.elem.dtype if isinstance(other.elem, Tensor) else None
        )
    raise fault
