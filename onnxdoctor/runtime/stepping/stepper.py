"""Runs a model one node at a time, including the nodes in its branches, loops and functions.

Each node runs as a model of its own. So a failure or a crash is at a known node, nothing is fused,
and every result is rounded to its type. A value is dropped after its last reader. To save time,
`stretches` runs several nodes in one session where that gives the same results. A SequenceMap is
run as one node, so a fault in its body is placed at the SequenceMap.
"""

from __future__ import annotations

import time
from collections import ChainMap
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.model import constants
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.binding import Arguments, arguments_of, bind
from onnxdoctor.runtime.execution.runner import Ending, Failure, Runner
from onnxdoctor.runtime.stepping import parts
from onnxdoctor.runtime.stepping.parts import StepValue
from onnxdoctor.runtime.stepping.stretches import Results, Stretches
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.log import log

MAX_DEPTH = 100  # how deeply function calls and loop bodies may nest


class Step(NamedTuple):
    """One run of one node. The step of a node with a body comes after the steps in that body."""

    node: Node
    operands: list[StepValue | None]  # one for each of `node.reads`; None if it is omitted
    results: list[StepValue | None]
    within: tuple[Related, ...] = ()  # the calls and loop iterations that enclose the node
    has_body: bool = False  # whether the results come from steps inside the node's body


class StepError(Exception):
    """A node could not be run. Its `step` has the operands, but no results."""

    def __init__(self, step: Step, failure: Failure, proto: pb.NodeProto) -> None:
        super().__init__(failure.message)
        self.step, self.failure = step, failure
        self.proto = proto  # the node, with a function's attributes bound
        self.loop: Step | None = None  # the outermost Loop that was running


@dataclass(frozen=True)
class Environment:
    scope: ChainMap[str, StepValue | None] = field(default_factory=ChainMap)
    attributes: Arguments | None = None  # the attributes of the enclosing function call
    within: tuple[Related, ...] = ()

    def inside(self, node: Node, where: str) -> Environment:
        note = Related(f"{where} {node.label}", node.location())
        return replace(self, within=(*self.within, note))


Steps: TypeAlias = Generator[Step, None, list[StepValue | None]]


class Stepper:
    def __init__(self, runner: Runner, *, descend: bool = True, seconds: float | None = None):
        """Without `descend`, a node with a body is a single step.

        `seconds` limits the whole run, in place of the runner's time limit.
        """
        self.runner, self.model, self.descend = runner, runner.model, descend
        self.outputs: dict[str, StepValue] = {}  # the model's outputs, once `steps` has finished
        self._seconds = seconds
        self._deadline = 0.0
        self._stretches = Stretches(runner)

    def steps(self, feeds: Mapping[str, Value]) -> Iterator[Step]:
        """Runs the model, and yields each step. Raises StepError at the first node that fails."""
        self._deadline = time.monotonic() + (self._seconds or self.runner.time_left)
        log.info("running the model a node at a time, to see its inner values")
        main = self.model.main
        given = {name: StepValue("input", value, name=name) for name, value in feeds.items()}
        results = yield from self._graph(main, given, Environment())
        self.outputs = {n: item for n, item in zip(main.outputs, results, strict=True) if item}

    def evaluate(self, step: Step, proto: pb.NodeProto) -> list[StepValue | None]:
        """Runs one node on the backend, together with any bodies, and returns its results."""
        node = step.node
        if tensor := constants.held_by(node, proto.attribute):
            return [StepValue(node, stored=(tensor, self.model))]
        part = parts.part(node, proto, step.operands)
        found = self.runner.run_part(part.model, part.feeds, self._time_left(step, proto))
        if isinstance(found, Failure):
            raise StepError(step, found, proto)
        return [StepValue(node, found[name]) if name else None for name in part.outputs]

    def _time_left(self, step: Step, proto: pb.NodeProto) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise StepError(step, Failure(Ending.TIMEOUT, "it passed the time limit"), proto)
        return seconds

    def _graph(
        self, graph: Graph, given: Mapping[str, StepValue | None], outer: Environment
    ) -> Steps:
        own: dict[str, StepValue | None] = {
            name: StepValue("initializer", name=name, stored=(tensor, self.model))
            for name, tensor in graph.initializers
        }
        own |= given
        environment = replace(outer, scope=outer.scope.new_child(own))
        last_reader = {name: node for node in graph.order for name in (*node.outputs, *node.reads)}
        kept = set(graph.outputs)
        # A run with its own time limit is looking for the slow node, so each node must run alone.
        may_run_ahead = self._seconds is None and environment.attributes is None
        ahead: Results = {}
        for position, node in enumerate(graph.order):
            if may_run_ahead and not ahead and (left := self._deadline - time.monotonic()) > 0:
                ahead = self._stretches.run(graph.order, position, environment.scope, left)
            operands = [environment.scope.get(name) for name in node.reads]
            step = Step(node, operands, ahead.get(node, []), environment.within)
            if ahead.pop(node, None) is None:
                step = yield from self._node(step, environment)
            own.update(pair for pair in zip(node.outputs, step.results, strict=False) if pair[0])
            yield step
            for name in (*node.reads, *node.outputs):
                if last_reader[name] is node and name not in kept:
                    own.pop(name, None)
        return [environment.scope.get(name) for name in graph.outputs]

    def _node(self, step: Step, environment: Environment) -> Generator[Step, None, Step]:
        node = step.node
        proto = node.proto
        if environment.attributes is not None:
            proto = pb.NodeProto(attribute=node.attributes)
            bind([proto], environment.attributes)
        if len(environment.within) > MAX_DEPTH:
            raise StepError(step, Failure(Ending.FAILED, "its calls never end"), proto)
        results: list[StepValue | None] = []
        if self.descend and (body := node.callee):
            results = yield from self._call(step, proto, body, environment)
        elif self.descend and node.subgraphs and node.domain == "":
            enter = {"If": self._if, "Loop": self._loop, "Scan": self._scan}.get(node.op_type)
            try:
                results = (yield from enter(step, proto, environment)) if enter else []
            except StepError as error:
                error.loop = step if node.op_type == "Loop" else error.loop
                raise
        if results:
            return step._replace(results=results[: len(node.outputs)], has_body=True)
        return step._replace(results=self.evaluate(step, proto))

    # The four methods below return [] for a node that they leave to the backend. Such a node is
    # malformed, or its body never runs, so that only the backend can shape its empty results.

    def _call(
        self, step: Step, proto: pb.NodeProto, body: Graph, environment: Environment
    ) -> Steps:
        attributes = arguments_of(body, proto.attribute)
        inner = Environment(
            ChainMap(), attributes, environment.inside(step.node, "in the call by").within
        )
        given = dict(zip(body.inputs, step.operands, strict=False))
        return (yield from self._graph(body, given, inner))

    def _if(self, step: Step, _proto: pb.NodeProto, environment: Environment) -> Steps:
        condition = _scalar(step.operands[0]) if step.operands else None
        body = step.node.subgraphs.get("then_branch" if condition else "else_branch")
        if condition is None or body is None:
            return []
        return (yield from self._graph(body, {}, environment))

    def _loop(self, step: Step, proto: pb.NodeProto, environment: Environment) -> Steps:
        node, body = step.node, step.node.subgraphs.get("body")
        if body is None or not 2 <= len(node.inputs) == len(body.inputs) <= len(body.outputs) + 1:
            return []
        limit, start, *carried = step.operands[: len(node.inputs)]
        trips, condition = _scalar(limit), start or StepValue(node, np.array(True))
        if limit and trips is None:
            return []
        rows: list[list[StepValue | None]] = []
        for number in count() if trips is None else range(trips):
            if not _scalar(condition):
                break
            self._time_left(step, proto)
            operands = (StepValue(node, np.array(number, np.int64)), condition, *carried)
            given = dict(zip(body.inputs, operands, strict=True))
            inner = environment.inside(node, f"in iteration {number:,} of")
            verdict, *results = yield from self._graph(body, given, inner)
            condition = verdict or condition
            carried, row = results[: len(carried)], results[len(carried) :]
            if row or not rows:
                rows.append(row)
        columns = [_stacked(node, column) for column in zip(*rows, strict=True)]
        return [*carried, *columns] if rows and all(columns) else []

    def _scan(self, step: Step, proto: pb.NodeProto, environment: Environment) -> Steps:
        node, body = step.node, step.node.subgraphs.get("body")
        attributes = {attribute.name: attribute for attribute in proto.attribute}

        def setting(name: str, index: int) -> int:
            values = attributes[name].ints if name in attributes else ()
            return values[index] if index < len(values) else 0

        if body is None or len(body.inputs) != len(node.inputs) or node.graph.opsets.get("", 0) < 9:
            return []
        split = len(node.inputs) - attributes.get("num_scan_inputs", pb.AttributeProto()).i
        state, columns = step.operands[:split], []
        for index, item in enumerate(step.operands[split : len(node.inputs)]):
            whole, axis = item and item.value, setting("scan_input_axes", index)
            if (
                item is None
                or not isinstance(whole, np.ndarray)
                or not -whole.ndim <= axis < whole.ndim
            ):
                return []
            slices = np.moveaxis(whole, axis, 0)[
                :: -1 if setting("scan_input_directions", index) else 1
            ]
            columns.append(
                [StepValue(node, np.asarray(piece), sources=(item,)) for piece in slices]
            )
        if len({len(column) for column in columns}) != 1:
            return []
        rows = []
        for number, items in enumerate(zip(*columns, strict=True)):
            given = dict(zip(body.inputs, (*state, *items), strict=True))
            results = yield from self._graph(
                body, given, environment.inside(node, f"in iteration {number:,} of")
            )
            state = results[:split]
            rows.append(results[split:])
        stacks = [
            _stacked(
                node,
                column[:: -1 if setting("scan_output_directions", i) else 1],
                setting("scan_output_axes", i),
            )
            for i, column in enumerate(zip(*rows, strict=True))
        ]
        return [*state, *stacks] if rows and all(stacks) else []


def _scalar(item: StepValue | None) -> int | None:
    value = item and item.value
    is_one = isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biu"
    return int(value.item()) if is_one and isinstance(value, np.ndarray) else None


def _stacked(node: Node, column: Sequence[StepValue | None], axis: int = 0) -> StepValue | None:
    """Stacks the values of a scan output, or returns None if their shapes do not match."""
    items = tuple(filter(None, column))
    arrays: list[Array] = [item.value for item in items if isinstance(item.value, np.ndarray)]
    try:
        return StepValue(node, np.stack(arrays, axis), sources=items)
    except ValueError:
        return None
