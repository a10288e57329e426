"""Follows a divergence into the subgraphs or the function of the node where it shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import islice

from onnxdoctor.comparison.pair import Pair
from onnxdoctor.diff.alignment import Alignment
from onnxdoctor.diff.flow import Op
from onnxdoctor.diff.results import Discrepancy
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.run import Execution, run_all
from onnxdoctor.runtime.stepping.stepper import StepError, Stepper
from onnxdoctor.runtime.values import Value, tensors_in

MAX_HELD = 1 << 27  # bytes of the first side's results that are kept for comparison
MAX_STEPS = 5000

Occurrence = tuple[Node, int]  # a node, and how often it has run before


def descend(
    alignment: Alignment, op: Op, a: Execution, b: Execution, pair: Pair
) -> Discrepancy | None:
    """Finds the first node inside the subgraphs or the function of `op` whose results differ.

    Gives None if `op` has neither, or if no such node is found.
    """
    twin = op.partner
    if not (op.node and twin and twin.node and (op.bodies or op.node.key in b.model.functions)):
        return None
    partners = {y.node: x.node for x, y in alignment.pairs if x.node and y.node}
    held: dict[Occurrence, list[Value | None]] = {}
    size = 0
    with closing(_results(a, twin.node)) as ours:
        for visit, values in ours:
            held[visit] = values
            size += sum(
                t.nbytes for value in values if value is not None for t in tensors_in(value)
            )
            if size > MAX_HELD:
                break
    names = twin.results()[0].name, op.results()[0].name
    with closing(_results(b, op.node)) as theirs:
        for (node, count), values in theirs:
            old = partners.get(node)
            if old is None or (old, count) not in held:
                continue
            for slot, (before, after) in enumerate(zip(held[old, count], values, strict=False)):
                if before is None or after is None:
                    continue
                verdict = pair.inner(names, before, after)
                if not verdict.match and verdict.aspect != "dtype":  # a rewrite may quantise it
                    places = old.location(old.outputs[slot]), node.location(node.outputs[slot])
                    return Discrepancy(*places, verdict.error, reason=verdict.reason)
    return None


def _results(
    side: Execution, owner: Node
) -> Generator[tuple[Occurrence, list[Value | None]], None, None]:
    """Yields the results of each node inside `owner` as it runs, until a step fails."""
    operands = [name for name in dict.fromkeys(owner.reads) if name in owner.graph.producers]
    given = run_all(side.only(operands))[0].values if operands else {}
    if len(given) < len(operands):
        return
    part = side.only([name for name in owner.outputs if name], given)
    [copy] = part.model.main.nodes
    originals = dict(zip(_inner(copy), _inner(owner), strict=True))
    visits: Counter[Node] = Counter()
    with part.runner() as runner, suppress(StepError):
        for step in islice(Stepper(runner).steps(part.feeds), MAX_STEPS):
            if node := originals.get(step.node):
                yield (node, visits[node]), [held.value if held else None for held in step.results]
                visits[node] += 1


def _inner(owner: Node) -> list[Node]:
    called = owner.graph.model.called_by([owner])
    roots = (*owner.subgraphs.values(), *(b for b in owner.graph.model.bodies if b in called))
    return [node for root in roots for node in root.nested_nodes()]
