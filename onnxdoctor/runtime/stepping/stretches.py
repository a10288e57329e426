"""Speeds up a node-by-node run, by running a stretch of consecutive nodes in one session.

Opening a session takes as long as running a few hundred small nodes. If a stretch fails, or might
give other results than its nodes would singly, the Stepper runs them one at a time.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

from onnxdoctor.model import constants
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.runner import Failure, Runner
from onnxdoctor.runtime.stepping import parts
from onnxdoctor.runtime.stepping.parts import StepValue
from onnxdoctor.runtime.values import tensors_in

MAX_NODES = 256
# Bytes for the results of one stretch, which are all in memory at once. Each result is assumed to
# be as large as the largest so far.
MAX_BYTES = 1 << 25
MAX_WEIGHTS = 1 << 23  # elements of weights, after which a stretch takes no more nodes

Results = dict[Node, list[StepValue | None]]


class Stretches:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._length = 1  # starts small and doubles, so that large values are noticed in time
        self._largest = 1
        self._alone = 0.0  # how many nodes must run one at a time before the next stretch

    def run(
        self, order: Sequence[Node], start: int, scope: Mapping[str, StepValue | None], limit: float
    ) -> Results:
        """Runs some nodes from `order[start]` on within `limit` seconds, and returns their results.

        An empty result means that the caller must run the next node by itself.
        """
        if self._alone > 0:
            self._alone -= 1
            return {}
        nodes, operands = _gathered(order[start : start + self._length], scope)
        computed = [node for node in nodes if not constants.held_by(node)]
        if not computed:
            return {}
        part = parts.stretch(nodes, operands, [n for node in computed for n in node.outputs if n])
        found = self._runner.run_part(part.model, part.feeds, limit)
        if isinstance(found, Failure):
            self._alone = len(nodes)
            return {}
        arrays = [array for value in found.values() for array in tensors_in(value)]
        if any(array.dtype == "float16" for array in arrays):
            self._alone = float("inf")  # a backend may not round float16 between nodes
            return {}
        self._largest = max([self._largest, *(array.nbytes for array in arrays)])
        self._length = max(1, min(2 * self._length, MAX_NODES, MAX_BYTES // self._largest))
        return {
            node: [StepValue(node, found[name]) if name else None for name in node.outputs]
            for node in computed
        }


def _gathered(
    candidates: Sequence[Node], scope: Mapping[str, StepValue | None]
) -> tuple[list[Node], dict[str, StepValue]]:
    """Returns the leading candidates that can run together, and the outer values they read."""
    nodes: list[Node] = []
    operands: dict[str, StepValue] = {}
    made, weights = {""}, 0
    for node in candidates:
        outer = {name: scope.get(name) for name in node.inputs if name not in made}
        is_plain = not (node.subgraphs or node.callee or node.op_type in parts.UNWRAPPING)
        if not (is_plain and all(outer.values())) or weights > MAX_WEIGHTS:
            break
        for name, item in outer.items():
            if item and name not in operands:
                operands[name] = item
                weights += prod(item.stored[0].dims) if item.stored else 0
        weights += prod(tensor.dims) if (tensor := constants.held_by(node)) else 0
        nodes.append(node)
        made.update(node.outputs)
    return nodes, operands
