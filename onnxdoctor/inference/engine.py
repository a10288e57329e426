"""One walk over a model: every node in order, with what is known so far."""

from __future__ import annotations

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from onnxdoctor.diagnostics import Related
from onnxdoctor.inference import signature
from onnxdoctor.inference.apply import FAULTY, Applied, apply
from onnxdoctor.inference.claims import Claims
from onnxdoctor.inference.facts import UNKNOWN, dims_in
from onnxdoctor.inference.faults import MALFORMED, Fault
from onnxdoctor.inference.functions import Frame, Functions
from onnxdoctor.inference.lookup import Definition, look_up
from onnxdoctor.inference.protos import from_tensor
from onnxdoctor.inference.symbols import Symbols
from onnxdoctor.inference.values import Loss, Scope, Value
from onnxdoctor.model.findings import Finding, internal_error
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import Schema
from onnxdoctor.symbolic import NOTHING, Condition, Dim, Kind, Knowledge, symbols_of
from onnxdoctor.symbolic.conditions import ALWAYS
from onnxdoctor.symbolic.summary import Need
from onnxdoctor.symbolic.text import render_condition

MAX_NOTES = 2
BASE_BUDGET = 50_000  # node visits, on top of a few per node
COST_OF_LEARNING = 10  # in visits
MAX_MEMOISED = 1 << 14
MAX_MEMOISED_BYTES = 1 << 10  # of a node's attributes

# Layers repeat within a model, and across the models of a zoo.
_memo: dict[tuple[object, ...], Applied] = {}

_SHAPE_READERS = {"Shape", "Size", "SequenceLength"}
_RANDOM = ("Random", "Multinomial", "Bernoulli")


@dataclass
class Progress:
    """What a stretch of the walk has found. A branch or a trial pass has one of its own."""

    knowledge: Knowledge
    findings: dict[tuple[object, ...], Finding] = field(default_factory=dict)
    needs: list[Need[Node]] = field(default_factory=list)
    scopes: dict[Graph, Scope] = field(default_factory=dict)
    counts: dict[Value, Dim] = field(default_factory=dict)  # of the elements set in a mask
    faults: int = 0


class Walk:
    def __init__(self, model: Model, pins: Mapping[str, int], *, trust_claims: bool) -> None:
        self.model = model
        self.symbols = Symbols(pins)
        self.claims = Claims(self, trusted=trust_claims)
        self.functions = Functions(self)
        self.progress = Progress(NOTHING)
        self.frame: Frame | None = None
        self.unchecked: dict[Node, str] = {}  # with the reason
        self.budget = BASE_BUDGET + 8 * len(model.nodes)
        self.history: list[Scope] = []  # every call and every pass
        self._touches = 0
        self._definitions: dict[tuple[str, str, int], Definition] = {}

    @property
    def knowledge(self) -> Knowledge:
        return self.progress.knowledge

    def touch(self) -> None:
        """Keep the current node's result out of the memo."""
        self._touches += 1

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
        if fault.rule not in MALFORMED:
            notes = finding.notes + self._earlier_needs(operands)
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
            and all(s.kind is not Kind.LOST for s in condition.symbols)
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
                learned.simplify(s.dim) == 0 for s in condition.symbols if s.kind < Kind.DATA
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
        progress.scopes |= inner.scopes
        progress.faults += inner.faults
        if certain:
            progress.knowledge = inner.knowledge
            progress.needs += inner.needs

    def graph(
        self, graph: Graph, inputs: Sequence[Value | None], parent: Scope | None = None
    ) -> list[Value | None]:
        """Walk a graph whose inputs are these, and give its outputs."""
        scope = self.progress.scopes[graph] = Scope(graph, parent)
        self.history.append(scope)
        for name, tensor in graph.initializers:
            scope.values[name] = Value(name, from_tensor(tensor, self.model), "initializer")
        scope.values.update(zip(graph.inputs, inputs, strict=False))
        self.claims.check_given(scope)
        ambiguous = {name for _, name in graph.redefinitions} | graph.given_twice
        for name in ambiguous:
            loss = Loss(graph, "it is defined twice", name)
            scope.values[name] = Value(name, UNKNOWN, "two definitions", loss=loss)
        for node in graph.order:
            for value in self._visit(node, scope):
                if value.name and value.name not in ambiguous:
                    scope.values[value.name] = value
                    self.claims.check(value, graph)
        outputs = [scope.lookup(name) for name in graph.outputs]
        self.claims.check_captured(scope)
        return outputs

    def _visit(self, node: Node, scope: Scope) -> list[Value]:
        operands = [scope.lookup(name) for name in node.inputs]
        progress, frame = self.progress, self.frame
        try:
            if self.claims.stale:
                operands = self._as_intended(node, scope, operands)
            applied = self._dispatch(node, scope, operands)
        except RecursionError:
            self.progress, self.frame = progress, frame
            applied = self.skip(node, "subgraphs and calls are nested too deeply")
        except Exception:  # noqa: BLE001 - one bug must not cost the other findings
            self.progress, self.frame = progress, frame
            self.report(internal_error(f"inferring {node.op_type}", traceback.format_exc(), node))
            applied = Applied((), "onnxdoctor failed on the node")
        sources = [*applied.inner, *operands] if applied.inner else operands
        from_data = node.op_type not in _SHAPE_READERS and (
            any(value.from_data for value in sources if value) or node.op_type.startswith(_RANDOM)
        )
        values = []
        for index, name in enumerate(node.outputs):
            fact = applied.facts[index] if index < len(applied.facts) else UNKNOWN
            value = Value(name, fact, node, sources, from_data=from_data)
            self.symbols.name_unknowns(value, node, applied.reason)
            values.append(value)
        return values

    def _as_intended(
        self, node: Node, scope: Scope, operands: list[Value | None]
    ) -> list[Value | None]:
        """A node that fails on an operand, but not on its declared type, shares that fault."""
        causes = self.claims.stale.among(operands)
        if not causes or node.subgraphs:
            return operands
        intended = [self.claims.stale.as_declared(value) for value in operands]
        for old, new in zip(operands, intended, strict=True):
            if new is not None and new is not old:
                self.symbols.name_unknowns(new, node)

        def fails(given: list[Value | None]) -> bool:
            with self.aside() as trial:
                self._dispatch(node, scope, given)
            return bool(trial.faults)

        if not fails(operands) or fails(intended):
            return operands
        if all(
            isinstance(old.maker, Node)
            for old, new in zip(operands, intended, strict=True)
            if old and old is not new
        ):
            causes[0].victims.append(node)
            return intended
        causes[0].excused = True  # for a weight or an input, the node's own fault says more
        return operands

    def skip(self, node: Node, reason: str) -> Applied:
        self.unchecked[node] = reason
        return Applied((), reason)

    def _dispatch(self, node: Node, scope: Scope, operands: Sequence[Value | None]) -> Applied:
        self.budget -= 1
        opset = node.graph.opsets.get(node.domain)
        attributes = self.frame.bind(node) if self.frame and node.attributes else node.attributes
        if attributes is None:
            return Applied((), "it takes an attribute from the function's call")
        if self.model.functions and (body := self.model.functions.get(node.key)):
            return self.functions.call(node, body, attributes, operands)
        if opset is None:
            return self._opaque(node, scope, Applied((), "its domain is not imported"))
        key = (node.domain, node.op_type, opset)
        if key not in self._definitions:
            self._definitions[key] = look_up(*key)
        schema, operator, remark = self._definitions[key]
        if remark:
            self.report(remark.at(node, operands if schema is None else (), self.knowledge))
        if schema is None:
            return self._opaque(node, scope, self._unknown(node, attributes, remark))
        if node.subgraphs:
            applied = apply(self, node, scope, schema, operator, attributes, operands)
            return self._opaque(node, scope, applied)
        knowledge = self.knowledge
        stored = [attribute.SerializeToString() for attribute in attributes]
        memo = (
            schema,
            operator,
            knowledge,
            *map(bool, node.outputs),
            *stored,
            *[value and value.given(knowledge) for value in operands],
        )
        known = _memo.get(memo)
        if known is None:
            before = self._state()
            known = apply(self, node, scope, schema, operator, attributes, operands)
            # A node that left a trace, such as a finding or a fresh size, must leave its own.
            if before == self._state() and sum(map(len, stored)) <= MAX_MEMOISED_BYTES:
                if len(_memo) >= MAX_MEMOISED:
                    _memo.clear()
                _memo[memo] = known
        return known

    def _state(self) -> tuple[object, ...]:
        return (self.symbols.count, self._touches, self.knowledge)

    def _unknown(
        self, node: Node, attributes: Sequence[pb.AttributeProto], remark: Fault | None
    ) -> Applied:
        if remark:
            return Applied((), FAULTY)
        try:
            signature.read_attributes(attributes)
        except Fault as fault:
            self.fail(fault, node, (), self.knowledge)
        if misfit := self.functions.wrong_overload(node):
            self.fail(misfit, node, (), self.knowledge)
            return Applied((), FAULTY)
        name = f"{node.domain or 'ai.onnx'}.{node.op_type}"
        return self.skip(node, f"`{name}` is not a known operator")

    def _opaque(self, node: Node, scope: Scope, applied: Applied) -> Applied:
        """Check the subgraphs that the node's own rule did not reach, with unknown inputs."""
        for body in node.subgraphs.values():
            if body not in self.progress.scopes and self.budget > 0:
                with self.aside() as inner:
                    self.graph(body, self.unknown_inputs(body), scope)
                self.adopt(inner)
        return applied

    def unknown_inputs(self, graph: Graph) -> list[Value | None]:
        return [
            Value(
                name, UNKNOWN, "input", from_data=True, loss=Loss(graph, "no caller types it", name)
            )
            for name in graph.inputs
        ]
