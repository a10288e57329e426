"""Loop."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import describe
from onnxdoctor.inference.facts import UNKNOWN, Fact, Maybe, Tensor, types_clash
from onnxdoctor.inference.faults import row
from onnxdoctor.inference.ops import subgraphs
from onnxdoctor.inference.ops.carried import Carried, check_steady, stacked
from onnxdoctor.inference.ops.subgraphs import Pass
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.control_flow.subgraph_signature import SUBGRAPH_SIGNATURE
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.inference.traits import SIZED_BY_VALUES
from onnxdoctor.symbolic import Dim, at_least, maximum


@op("Loop", traits=SIZED_BY_VALUES)
def loop(
    node: Call, limit: Tensor | None, condition: Tensor | None, *initial: Fact | None
) -> list[Fact]:
    if node.outputs < len(initial):
        raise node.fault(
            SUBGRAPH_SIGNATURE,
            f"the Loop carries {len(initial)} values, but has outputs for {node.outputs}",
            "give it one output per carried value, then one per scan output",
        )
    layout = (
        "it takes (iteration, condition, carried…) and gives (condition, carried…, scan outputs…)"
    )
    body = subgraphs.body_of(node, "body", 2 + len(initial), 1 + node.outputs, layout)
    node.single(limit, condition)
    most = limit.scalar if limit else None
    going = 1 if condition is None else condition.scalar
    carried = Carried(node, [fact or UNKNOWN for fact in initial], node.operands[2:])
    never = going == 0 or (most is not None and node.proves(at_least(0, most)))
    counter = node.data_size("it is the iteration number", high=None if most is None else most - 1)
    known = node.walk.knowledge
    inside = known if most is None or is_raw(most) else known.assume(at_least(most - 1, counter))

    def run(facts: Sequence[Fact], iteration: int | None) -> Pass:
        own = [
            _control(node, 0, "int64", counter if iteration is None else iteration),
            _control(node, 1, "bool", 1),
        ]
        return subgraphs.run(node, body, [*own, *facts], [None, None, *node.operands[2:]], inside)

    done = carried.settle(run, 1)
    again = done.facts[0]
    to_the_end = going == 1 and isinstance(again, Tensor) and again.scalar == 1
    if (
        to_the_end
        and isinstance(most, int)
        and done.progress.knowledge.simplify(counter) != counter
    ):
        # The body limits the iteration number, so the last iteration may be past that.
        subgraphs.add_failures(done, run(carried.facts, most - 1))
    (subgraphs.adopt_dead if never else subgraphs.adopt)(node, done)
    _check_condition(node, done)
    if never:
        trips: Dim = 0
    elif most is not None and to_the_end:
        trips = node.name_size(maximum(most, 0), limit)
    else:
        trips = node.data_size("it is the number of iterations", high=most)
    node.scope.trips[node.node] = trips
    check_steady(node, carried, done.facts[1 + len(initial) :], trips)
    finals = carried.after(trips)
    for index, fact in enumerate(finals):
        if isinstance(fact, Maybe) and not isinstance(done.facts[index + 1], Maybe):
            finals[index] = UNKNOWN if done.facts[index + 1] == UNKNOWN else fact.elem
    return [*finals, *(stacked(node, fact, trips) for fact in done.facts[1 + len(initial) :])]


def _control(node: Call, index: int, dtype: str, element: Dim) -> Tensor:
    """The iteration number or the condition, which runtimes shape as the body declares it."""
    body = node.attributes["body"]
    return Tensor(dtype, (1,) * len(body.input[index].type.tensor_type.shape.dim), (element,))


def _check_condition(node: Call, done: Pass) -> None:
    again, value = done.facts[0], done.values[0]
    many = (
        isinstance(again, Tensor)
        and again.shape
        and isinstance(again.size, int)
        and again.size != 1
    )
    if value and (many or types_clash(again, Tensor("bool"))):
        fault = node.fault(
            SUBGRAPH_SIGNATURE,
            f"the body's first output must be one bool, not {describe(again)}",
            "it says whether to go on; the carried values come after it",
        )
        fault.rows = (row("condition", value, node.walk.knowledge, ()),)
        raise fault
