"""Local functions: inferred per call, memoised on the facts passed, and never inlined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from onnxdoctor.inference import signature
from onnxdoctor.inference.facts import UNKNOWN, every_dim
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.protos import to_type
from onnxdoctor.inference.rules.functions.function_call import FUNCTION_CALL
from onnxdoctor.inference.symbols import is_newer
from onnxdoctor.inference.values import FAULTY, Applied, Scope, Value
from onnxdoctor.inference.walk import CallFrame, Progress, Walk, unknown_inputs
from onnxdoctor.model import attributes as attribute_values
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import Schema
from onnxdoctor.rewrite.binding import arguments_of
from onnxdoctor.support.wording import plural, quoted


class Functions:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._memo: dict[tuple[object, ...], tuple[Applied, Scope, Progress]] = {}
        self._called: set[Graph] = set()

    def call(
        self,
        node: Node,
        scope: Scope,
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
        from_data = any(value.from_data for value in operands if value)
        key = (
            body,
            from_data,
            walk.knowledge,
            *[attribute.SerializeToString() for attribute in attributes],
            *[value and value.given(walk.knowledge) for value in operands],
        )
        if key in self._memo:
            applied, entered, inner = self._memo[key]
            scope.bodies[node] = [entered]
            walk.adopt(replace(inner, faults=min(inner.faults, 1)), certain=True)
            return applied
        mark = walk.symbols.count
        with walk.aside() as inner:
            entered = enter(walk, body, attributes, operands, node)
        self._called.add(body)
        scope.bodies[node], outputs = [entered], entered.outputs
        walk.adopt(inner, certain=True)
        facts = [value.given(walk.knowledge) if value else UNKNOWN for value in outputs]
        # A size that this call made up would be another in a second call.
        if not any(is_newer(dim, mark) for fact in facts for dim in every_dim(fact)):
            random = not from_data and any(value.from_data for value in outputs if value)
            self._memo[key] = (Applied(facts, random=random), entered, inner)
        return Applied(facts, inner=outputs)

    def wrong_overload(self, node: Node) -> Fault | None:
        """For a node that names a local function, but none of its overloads."""
        others = [key[2] for key in self._walk.model.functions if key[:2] == node.key[:2]]
        if not others:
            return None
        return Fault(
            FUNCTION_CALL,
            f"the function `{node.op_type}` has no overload `{node.proto.overload}`",
            f"set the node's `overload` to {quoted(others, 'or')}",
        )

    def check_uncalled(self) -> Iterator[Scope]:
        for body in self._walk.model.bodies:
            if body not in self._called:
                with self._walk.aside() as inner:
                    entered = enter(self._walk, body, None, unknown_inputs(body))
                self._walk.adopt(inner)
                yield entered


def enter(
    walk: Walk,
    body: Graph,
    attributes: Sequence[pb.AttributeProto] | None,
    operands: Sequence[Value | None],
    caller: Node | None = None,
) -> Scope:
    arguments = None if attributes is None else arguments_of(body, attributes)
    padded = [*operands, *[None] * len(body.inputs)]
    inputs = [v and v.renamed(name) for name, v in zip(body.inputs, padded, strict=False)]
    outer, walk.frame = walk.frame, CallFrame(body, caller, arguments, walk.frame)
    try:
        return walk.graph(body, inputs)
    finally:
        walk.frame = outer


def expand(
    walk: Walk,
    node: Node,
    schema: Schema,
    attributes: Sequence[pb.AttributeProto],
    operands: Sequence[Value | None],
    opset: int,
) -> tuple[Scope, bool] | None:
    """The body that the standard defines an operator by, and whether it is sound on these."""
    types = [to_type(value.fact) if value else pb.TypeProto() for value in operands]
    call = pb.NodeProto(
        op_type=node.op_type, input=node.inputs, output=node.outputs, attribute=attributes
    )
    function = schema.function(call, types, opset)
    if function is None:
        return None
    with walk.aside() as inner:  # a fault in there is not the user's
        return enter(
            walk, walk.model.function_body(function), attributes, operands
        ), not inner.faults


def _check_call(node: Node, body: Graph, attributes: Sequence[pb.AttributeProto]) -> None:
    assert isinstance(body.proto, pb.FunctionProto)
    signature.read_attributes(attributes)
    for noun, given, taken in (
        ("input", node.inputs, body.inputs),
        ("output", node.outputs, body.outputs),
    ):
        if len(given) > len(taken):
            raise Fault(
                FUNCTION_CALL,
                f"the function `{body.role}` has {plural(len(taken), noun)}, not {len(given)}",
                f"its {noun}s are ({', '.join(taken)})",
            )
    wanted = {
        attribute.ref_attr_name: attribute.type
        for inner in (body.nested_nodes() if attributes else ())
        for attribute in inner.attributes
    }
    for attribute in attributes:
        if (code := wanted.get(attribute.name)) and code != attribute.type:
            want, have = map(attribute_values.type_name, (code, attribute.type))
            raise Fault(
                FUNCTION_CALL,
                f"the function `{body.role}` uses `{attribute.name}` as {want}, not {have}",
                f"store it as {want}",
            )
