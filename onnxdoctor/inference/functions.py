"""Local functions: inferred per call, memoised on the facts passed, and never inlined."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from onnxdoctor.diagnostics import Related
from onnxdoctor.inference import signature
from onnxdoctor.inference.apply import FAULTY, Applied
from onnxdoctor.inference.facts import UNKNOWN, Fact, every_dim
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.protos import to_type
from onnxdoctor.inference.symbols import is_newer
from onnxdoctor.inference.values import Value
from onnxdoctor.model import attributes as attribute_values
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import Schema
from onnxdoctor.wording import plural, quoted

if TYPE_CHECKING:
    from onnxdoctor.inference.engine import Progress, Walk


@dataclass(frozen=True)
class Frame:
    """One call of a function."""

    body: Graph
    caller: Node | None = None
    bound: dict[str, pb.AttributeProto] | None = None  # None where there is no call to go by
    outer: Frame | None = None

    def bind(self, node: Node) -> list[pb.AttributeProto] | None:
        """The node's attributes with references resolved, or None if they cannot be."""
        resolved = []
        for attribute in node.attributes:
            if not attribute.ref_attr_name:
                resolved.append(attribute)
            elif self.bound is None or attribute.type == pb.AttributeProto.GRAPH:
                return None
            elif attribute.ref_attr_name in self.bound:
                resolved.append(renamed := pb.AttributeProto())
                renamed.CopyFrom(self.bound[attribute.ref_attr_name])
                renamed.name = attribute.name
        return resolved

    def place(self, finding: Finding) -> Finding:
        """Say which call a finding in the body comes from."""
        if self.caller is None or finding.at is self.caller:
            return finding
        if finding.rule == "missing-argument":
            return replace(finding, at=self.caller)
        note = Related(f"in the call by {self.caller.label}", self.caller.location())
        return replace(finding, notes=(*finding.notes, note))

    def is_within(self, body: Graph) -> bool:
        frame: Frame | None = self
        while frame is not None and frame.body is not body:
            frame = frame.outer
        return frame is not None


class Functions:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._memo: dict[tuple[object, ...], tuple[list[Fact], Progress]] = {}
        self.called: set[Graph] = set()

    def call(
        self,
        node: Node,
        body: Graph,
        attributes: Sequence[pb.AttributeProto],
        operands: Sequence[Value | None],
    ) -> Applied:
        walk = self._walk
        if walk.frame and walk.frame.is_within(body):
            return Applied((), "the function is recursive")
        if walk.budget <= 0:
            return walk.skip(node, "the model's calls and loops multiply past the limit on work")
        try:
            _check_call(node, body, attributes)
        except Fault as fault:
            walk.fail(fault, node, operands, walk.knowledge)
            return Applied((), FAULTY)
        key = (
            body,
            walk.knowledge,
            *[attribute.SerializeToString() for attribute in attributes],
            *[value and value.given(walk.knowledge) for value in operands],
        )
        if key in self._memo:
            facts, inner = self._memo[key]
            walk.adopt(replace(inner, faults=min(inner.faults, 1)), certain=True)
            return Applied(facts)
        mark = walk.symbols.count
        with walk.aside() as inner:
            outputs = self.enter(body, attributes, operands, node)
        walk.adopt(inner, certain=True)
        facts = [value.given(walk.knowledge) if value else UNKNOWN for value in outputs]
        # A size that this call made up would be another in a second call.
        if not any(is_newer(dim, mark) for fact in facts for dim in every_dim(fact)):
            self._memo[key] = (facts, inner)
        return Applied(facts, inner=outputs)

    def enter(
        self,
        body: Graph,
        attributes: Sequence[pb.AttributeProto] | None,
        operands: Sequence[Value | None],
        caller: Node | None = None,
    ) -> list[Value | None]:
        walk = self._walk
        assert isinstance(body.proto, pb.FunctionProto)
        self.called.add(body)
        bound = None
        if attributes is not None:
            bound = {
                attribute.name: attribute
                for attribute in (*body.proto.attribute_proto, *attributes)
            }
        padded = [*operands, *[None] * len(body.inputs)]
        inputs = [
            value and value.renamed(name) for name, value in zip(body.inputs, padded, strict=False)
        ]
        outer, walk.frame = walk.frame, Frame(body, caller, bound, walk.frame)
        try:
            return walk.graph(body, inputs)
        finally:
            walk.frame = outer

    def wrong_overload(self, node: Node) -> Fault | None:
        """For a node that names a local function, but none of its overloads."""
        others = [key[2] for key in self._walk.model.functions if key[:2] == node.key[:2]]
        if not others:
            return None
        return Fault(
            "function-call",
            f"the function `{node.op_type}` has no overload `{node.proto.overload}`",
            f"set the node's `overload` to {quoted(others, 'or')}",
        )

    def check_uncalled(self) -> None:
        for body in self._walk.model.bodies:
            if body not in self.called:
                with self._walk.aside() as inner:
                    self.enter(body, None, self._walk.unknown_inputs(body))
                self._walk.adopt(inner)

    def expand(
        self,
        node: Node,
        schema: Schema,
        attributes: Sequence[pb.AttributeProto],
        operands: Sequence[Value | None],
        opset: int,
    ) -> list[Fact] | None:
        """Infer a standard operator from its function body; None if it has none for this node."""
        walk = self._walk
        types = [to_type(value.fact) if value else pb.TypeProto() for value in operands]
        call = pb.NodeProto(
            op_type=node.op_type, input=node.inputs, output=node.outputs, attribute=attributes
        )
        function = schema.function(call, types, opset)
        if function is None:
            return None
        with walk.aside() as inner:  # a fault in there is not the user's
            outputs = self.enter(walk.model.function_body(function), attributes, operands)
        return [
            value.fact if value and not inner.faults else UNKNOWN
            for value in outputs[: len(node.outputs)]
        ]


def _check_call(node: Node, body: Graph, attributes: Sequence[pb.AttributeProto]) -> None:
    assert isinstance(body.proto, pb.FunctionProto)
    signature.read_attributes(attributes)
    for noun, given, taken in (
        ("input", node.inputs, body.inputs),
        ("output", node.outputs, body.outputs),
    ):
        if len(given) > len(taken):
            raise Fault(
                "function-call",
                f"the function `{body.role}` has {plural(len(taken), noun)}, not {len(given)}",
                f"its {noun}s are ({', '.join(taken)})",
            )
    wanted = {
        attribute.ref_attr_name: attribute.type
        for graph in (body.walk() if attributes else ())
        for inner in graph.nodes
        for attribute in inner.attributes
    }
    for attribute in attributes:
        if (code := wanted.get(attribute.name)) and code != attribute.type:
            want, have = map(attribute_values.type_name, (code, attribute.type))
            raise Fault(
                "function-call",
                f"the function `{body.role}` uses `{attribute.name}` as {want}, not {have}",
                f"store it as {want}",
            )
