"""One walk over a model: every node in order, with what is known so far."""

from __future__ import annotations

import traceback
from collections.abc import Mapping, Sequence
from functools import cache
from operator import methodcaller

from onnxdoctor.inference import signature
from onnxdoctor.inference.apply import apply
from onnxdoctor.inference.claims import Claims
from onnxdoctor.inference.facts import UNKNOWN
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.functions import Functions
from onnxdoctor.inference.lookup import look_up
from onnxdoctor.inference.protos import from_tensor
from onnxdoctor.inference.values import FAULTY, Applied, Loss, Scope, Value
from onnxdoctor.inference.walk import Walk, unknown_inputs
from onnxdoctor.model.findings import internal_error
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import ML
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.memo import Memo

MAX_MEMOISED_BYTES = 1 << 10  # of a node's attributes
_SERIALISE = methodcaller("SerializeToString")

# Layers repeat within a model, and across the models of a zoo.
_memo: Memo[tuple[object, ...], Applied] = Memo(1 << 14)


class Engine(Walk):
    def __init__(self, model: Model, pins: Mapping[str, int], *, trust_claims: bool) -> None:
        super().__init__(model, pins)
        self.claims = Claims(self, trusted=trust_claims)
        self.functions = Functions(self)
        self._look_up = cache(look_up)  # for this walk alone: the next may have other operators

    def graph(
        self, graph: Graph, inputs: Sequence[Value | None], parent: Scope | None = None
    ) -> Scope:
        scope = Scope(graph, parent, self.frame.arguments if self.frame else None)
        for name, tensor in graph.initializers:
            scope.values[name] = Value(name, from_tensor(tensor, self.model), "initializer")
        scope.values.update(zip(graph.inputs, inputs, strict=False))
        self.claims.check_given(scope)
        ambiguous = {name for _, name in graph.redefinitions} | graph.given_twice
        for name in ambiguous:
            loss = Loss(graph, "it is defined twice", name)
            scope.values[name] = Value(name, UNKNOWN, "two definitions", loss=loss)
        values, declared = scope.values, graph.serialised_types
        for node in graph.order:
            for value in self._visit(node, scope):
                name = value.name
                if name and name not in ambiguous:
                    values[name] = value
                    if name in declared:
                        self.claims.check(value, graph)
        self.claims.check_captured(scope)
        return scope

    # The next two run for every node, so they are written with few calls and no comprehensions.

    def _visit(self, node: Node, scope: Scope) -> list[Value]:
        operands: Sequence[Value | None] = tuple(map(scope.lookup, node.inputs))
        progress, frame = self.progress, self.frame
        try:
            if self.stale.known:
                operands = self._as_intended(node, scope, operands)
            applied = self._dispatch(node, scope, operands)
        except RecursionError:
            self.progress, self.frame = progress, frame
            applied = self.skip(node, "subgraphs and calls are nested too deeply")
        except DoctorError:
            raise
        except Exception:  # noqa: BLE001 - one bug must not cost the other findings
            self.progress, self.frame = progress, frame
            self.report(internal_error(f"inferring {node.op_type}", traceback.format_exc(), node))
            applied = Applied((), "onnxdoctor failed on the node")
        facts, reason, inner, from_data, reads_elements = applied
        sources = (*inner, *operands) if inner else operands
        for source in sources if reads_elements else ():
            if source and source.from_data:
                from_data = True
                break
        values, remaining = [], iter(facts)
        for name in node.outputs:
            value = Value(name, next(remaining, UNKNOWN), node, sources, from_data)
            self.symbols.name_unknowns(value, node, reason)
            values.append(value)
        return values

    def _dispatch(self, node: Node, scope: Scope, operands: Sequence[Value | None]) -> Applied:
        self.budget -= 1
        attributes = self.frame.bind(node) if self.frame and node.attributes else node.attributes
        if attributes is None:
            return Applied((), "it takes an attribute from the function's call")
        if self.model.functions and (body := node.callee):
            return self.functions.call(node, scope, body, attributes, operands)
        opset = node.graph.opsets.get(node.domain)
        if opset is None:
            return self._opaque(node, scope, Applied((), "its domain is not imported"))
        schema, operator, remark = self._look_up(node.domain, node.op_type, opset)
        knowledge = self.progress.knowledge
        if remark:
            self.report(remark.at(node, operands if schema is None else (), knowledge))
        if schema is None:
            return self._opaque(node, scope, self._unknown(node, attributes, remark))
        if node.subgraphs or schema.domain == ML:  # whose attributes are whole tables
            applied = apply(self, node, scope, schema, operator, attributes, operands)
            return self._opaque(node, scope, applied)
        stored = tuple(map(_SERIALISE, attributes)) if attributes else ()
        inputs, outputs = node.inputs, node.outputs
        form = (
            schema,
            stored,
            tuple(map(bool, inputs)) if "" in inputs else len(inputs),
            tuple(map(bool, outputs)) if "" in outputs else len(outputs),
        )
        parts: list[object] = [form, operator, knowledge if operands else None]
        for value in operands:
            parts.append(value and value.given(knowledge))
        known = _memo.get(memo := tuple(parts))
        if known is None:
            before = self._state()
            is_small = sum(map(len, stored)) <= MAX_MEMOISED_BYTES
            kept = form if is_small else None
            known = apply(self, node, scope, schema, operator, attributes, operands, kept)
            # A node that left a trace, such as a finding or a fresh size, must leave its own.
            if is_small and before == self._state():
                _memo.keep(memo, known)
        return known

    def _as_intended(
        self, node: Node, scope: Scope, operands: Sequence[Value | None]
    ) -> Sequence[Value | None]:
        """A node that fails on an operand, but not on its declared type, shares that fault."""
        causes = self.stale.among(operands)
        if not causes or node.subgraphs:
            return operands
        intended = [self.stale.as_declared(value) for value in operands]
        for old, new in zip(operands, intended, strict=True):
            if new is not None and new is not old:
                self.symbols.name_unknowns(new, node)

        def fails(given: Sequence[Value | None]) -> bool:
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

    def _state(self) -> tuple[object, ...]:
        return (self.symbols.count, self.touches, self.progress.knowledge)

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
            entered = scope.bodies.setdefault(node, [])
            if all(done.graph is not body for done in entered) and self.budget > 0:
                with self.aside() as inner:
                    entered.append(self.graph(body, unknown_inputs(body), scope))
                self.adopt(inner)
        return applied
