"""The state of one walk over a model: what is known so far, and what was found."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.facts import UNKNOWN, dims_in
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.rules.functions.missing_argument import MISSING_ARGUMENT
from onnxdoctor.inference.stale import StaleValues
from onnxdoctor.inference.symbols import Symbols
from onnxdoctor.inference.values import Applied, Loss, Scope, Value
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import Schema
from onnxdoctor.rewrite.binding import Arguments, resolved
from onnxdoctor.symbolic import NOTHING, Condition, Dim, Knowledge, SizeKind, symbols_of
from onnxdoctor.symbolic.conditions import ALWAYS
from onnxdoctor.symbolic.summary import Need
from onnxdoctor.symbolic.text import render_condition

MAX_NOTES = 2
BASE_BUDGET = 50_000  # node visits, on top of a few per node
COST_OF_LEARNING = 10  # in visits


@dataclass
class Progress:
    """What a stretch of the walk has found. A branch or a trial pass has one of its own."""

    knowledge: Knowledge
    findings: dict[tuple[object, ...], Finding] = field(default_factory=dict)
    needs: list[Need[Node]] = field(default_factory=list)
    counts: dict[Value, Dim] = field(default_factory=dict)  # of the elements set in a mask
    faults: int = 0


@dataclass(frozen=True)
class CallFrame:
    """One call of a function."""

    body: Graph
    caller: Node | None = None
    arguments: Arguments | None = None  # None where there is no call to go by
    outer: CallFrame | None = None

    def bind(self, node: Node) -> list[pb.AttributeProto] | None:
        """The node's attributes with references resolved, or None if they cannot be."""
        links = [attribute for attribute in node.attributes if attribute.ref_attr_name]
        if links and (self.arguments is None or any(a.type == a.GRAPH for a in links)):
            return None
        return resolved(node.attributes, self.arguments or {})

    def place(self, finding: Finding) -> Finding:
        """Say which call a finding in the body comes from."""
        if self.caller is None or finding.at is self.caller:
            return finding
        if finding.rule is MISSING_ARGUMENT:
            return replace(finding, at=self.caller)
        note = Related(f"in the call by {self.caller.label}", self.caller.location())
        return replace(finding, notes=(*finding.notes, note))

    def is_within(self, body: Graph) -> bool:
        frame: CallFrame | None = self
        while frame is not None and frame.body is not body:
            frame = frame.outer
        return frame is not None


class Walk(ABC):
    """Operators and calls see only this. The engine, which calls them, supplies `graph`."""

    def __init__(self, model: Model, pins: Mapping[str, int]) -> None:
        self.model = model
        self.symbols = Symbols(pins)
        self.stale = StaleValues()
        self.progress = Progress(NOTHING)
        self.frame: CallFrame | None = None
        self.unchecked: dict[Node, str] = {}  # with the reason
        self.budget = BASE_BUDGET + 8 * len(model.nodes)
        self.touches = 0

    @abstractmethod
    def graph(
        self, graph: Graph, inputs: Sequence[Value | None], parent: Scope | None = None
    ) -> Scope:
        """Walk a graph whose inputs are these."""

    @property
    def knowledge(self) -> Knowledge:
        return self.progress.knowledge

    def touch(self) -> None:
        """Keep the current node's result out of the memo."""
        self.touches += 1

    def report(self, finding: Finding) -> None:
        self.touch()
        if self.frame is not None:
            finding = self.frame.place(finding)
        self.progress.findings.setdefault(finding.identity, finding)

    def fail(
        self,
        fault: Fault,
        node: Node,
        operands: Sequence[Value | None],
        before: Knowledge,
        schema: Schema | None = None,
    ) -> None:
        """Report a fault, and forget what its node had seemed to teach."""
        progress = self.progress
        progress.knowledge = before
        while progress.needs and progress.needs[-1].cause is node:
            progress.needs.pop()
        progress.faults += 1
        finding = fault.at(node, operands, before, schema)
        if not fault.rule.at_load:
            notes = (
                *finding.notes,
                *self._earlier_needs(operands),
                *_shared(fault, node, operands),
            )
            finding = replace(finding, notes=notes, is_failure=True)
        self.report(finding)

    def _earlier_needs(self, operands: Sequence[Value | None]) -> tuple[Related, ...]:
        """The conditions of other nodes that changed what these operands are known to be."""
        dims = [dim for value in operands if value for dim in dims_in(value.fact)]
        changed = {s.serial for s in symbols_of(d for d in dims if self.knowledge.simplify(d) != d)}
        notes = [
            Related(f"{cause.label} needs {render_condition(condition)}", cause.location())
            for condition, cause in self.progress.needs
            if any(s.serial in changed for s in condition.symbols)
            and all(s.kind is not SizeKind.LOST for s in condition.symbols)
        ]
        return tuple(notes[-MAX_NOTES:])

    def require(self, condition: Condition, node: Node) -> bool:
        if condition == ALWAYS:
            return True
        progress = self.progress
        learned = progress.knowledge.assume(condition)
        if learned is None:
            return False
        if learned is not progress.knowledge:
            self.budget -= COST_OF_LEARNING
            progress.needs.append(Need(progress.knowledge.residue(condition), node))
            # Going on as if an input were empty would only blame the nodes that follow.
            if not any(
                learned.simplify(s.dim) == 0 for s in condition.symbols if s.kind < SizeKind.DATA
            ):
                progress.knowledge = learned
        return True

    @contextmanager
    def aside(self, knowledge: Knowledge | None = None) -> Iterator[Progress]:
        """Nothing found in here counts until it is passed to `adopt`."""
        outer, self.progress = self.progress, Progress(knowledge or self.knowledge)
        try:
            yield self.progress
        finally:
            self.progress = outer

    def adopt(self, inner: Progress, *, certain: bool = False) -> None:
        """Its conditions count only if that stretch is `certain` to run."""
        progress = self.progress
        for key, finding in inner.findings.items():
            progress.findings.setdefault(key, finding)
        progress.faults += inner.faults
        if certain:
            progress.knowledge = inner.knowledge
            progress.needs += inner.needs

    def skip(self, node: Node, reason: str) -> Applied:
        self.unchecked[node] = reason
        return Applied((), reason)


def unknown_inputs(graph: Graph) -> list[Value | None]:
    return [
        Value(name, UNKNOWN, "input", from_data=True, loss=Loss(graph, "no caller types it", name))
        for name in graph.inputs
    ]


def _shared(fault: Fault, node: Node, operands: Sequence[Value | None]) -> Iterator[Related]:
    """A weight that does not fit here, and that an earlier node reads, may be that node's."""
    for value in (operands[at] for at in fault.marks if at < len(operands)):
        if value and value.name in node.graph.stored and dtype_in(value) in dtypes.FLOATS:
            readers = (other for other, _ in node.graph.readers.get(value.name, ()))
            if other := next((n for n in readers if n.index < node.index), None):
                said = (
                    f"{other.label} reads `{value.name}` too, so two weights may have got one name"
                )
                yield Related(said, other.location())
