"""The node in hand: what a shape function can learn, make up and report."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from math import inf
from typing import Any

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import Rule
from onnxdoctor.inference.facts import Fact, Tensor
from onnxdoctor.inference.faults import Fault, role_of
from onnxdoctor.inference.protos import from_tensor
from onnxdoctor.inference.rules.portability.nonstandard_usage import NONSTANDARD_USAGE
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.inference.values import Loss, Scope, Value
from onnxdoctor.inference.walk import Walk
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import Schema
from onnxdoctor.model.tensors import is_inline
from onnxdoctor.symbolic import (
    Condition,
    Dim,
    SizeKind,
    broadcast,
    either,
    equal,
    floordiv,
    symbols_of,
    upper,
)
from onnxdoctor.symbolic.algebra import complexity
from onnxdoctor.symbolic.conditions import ALWAYS
from onnxdoctor.symbolic.expr import Apply, Expr

MAX_BROADCAST = 6

# An input and its axes at fault; with no axes, its element type.
Mark = tuple["Fact | None", Collection[int]]


class Context:
    def __init__(
        self,
        walk: Walk,
        node: Node,
        scope: Scope,
        schema: Schema,
        operands: Sequence[Value | None],
        facts: Sequence[Fact | None],
        bound: Sequence[pb.AttributeProto],
        attributes: dict[str, Any],
    ) -> None:
        self.walk, self.node, self.scope, self.schema = walk, node, scope, schema
        self.operands, self.facts, self.attributes = operands, facts, attributes
        self.bound = bound  # the attributes as they are stored, with a call's put in
        self.op_type = node.op_type
        self.version = schema.since
        self.outputs = len(node.outputs)
        self.reason = ""  # for a result that is left unknown
        self.settled = False  # onnx's own inference is not to be asked
        self.inner: list[Value | None] = []  # values of subgraphs that the results come from

    def has(self, attribute: str) -> bool:
        """Whether the node sets it, as against taking the default."""
        return attribute in self.attributes

    def name(self, fact: Fact | None) -> str:
        """An input as the schema calls it, in backticks."""
        index = self._index(fact)
        if index is None:  # an attribute that stands for an input
            return "the attribute"
        return f"`{role_of(self.schema, index)}`"

    def _index(self, fact: Fact | None) -> int | None:
        return next((i for i, own in enumerate(self.facts) if own is fact is not None), None)

    def fault(
        self,
        rule: Rule,
        message: str,
        help: str,  # noqa: A002
        *marks: Mark,
        notes: Iterable[Related] = (),
        detail: Any = None,
    ) -> Fault:
        marked = {i: axes for fact, axes in marks if (i := self._index(fact)) is not None}
        return Fault(rule, message, help, marked, tuple(notes), detail)

    def tolerate(
        self, message: str, cure: str, *marks: Mark, rule: Rule = NONSTANDARD_USAGE
    ) -> None:
        """Report a departure from the specification that exporters ship and onnxruntime accepts."""
        self.settled = True
        fault = self.fault(rule, message, cure, *marks)
        self.walk.report(fault.at(self.node, self.operands, self.walk.knowledge, self.schema))

    def require(self, *options: Condition) -> bool:
        """Record that the node needs one of these. False if that is proven impossible."""
        return self.walk.require(options[0] if len(options) == 1 else either(*options), self.node)

    def empty(self, shape: Iterable[Dim]) -> list[Condition]:
        """The ways for a tensor to have no elements, as options for `require`."""
        return [equal(dim, 0) for dim in shape]

    def may_be_empty(self, shape: Sequence[Dim]) -> bool:
        """For a node that fails on any element: only a size that data decides can save it."""
        return any(s.kind >= SizeKind.DATA for s in symbols_of(shape)) or 0 in shape

    def proves(self, condition: Condition) -> bool:
        return self.walk.knowledge.residue(condition) == ALWAYS

    def same(self, a: Dim, b: Dim) -> Dim | None:
        """Require two sizes to be equal, and give the better spelling; None if they cannot be."""
        if a == b:
            return a
        return min(a, b, key=complexity) if self.require(equal(a, b)) else None

    def stretch(self, a: Dim, b: Dim) -> Dim | None:
        """Require two sizes to broadcast, and give the result; None if they cannot."""
        if a == b or b == 1 or a == 1:
            return b if a == 1 else a
        if not self.require(equal(a, b), equal(a, 1), equal(b, 1)):
            return None
        simplify = self.walk.knowledge.simplify
        size = simplify(broadcast(simplify(a), simplify(b)))
        atom = size.atom if isinstance(size, Expr) else None
        if isinstance(atom, Apply) and len(atom.args) > MAX_BROADCAST:
            return self.lost("it is the broadcast of too many unrelated sizes")
        return size

    def divide(self, total: Dim, parts: Dim) -> Dim | None:
        """Require `total` to be a multiple of `parts`, and give the quotient."""
        if parts == 0:
            return None
        quotient = floordiv(total, parts)
        return quotient if self.require(equal(quotient * parts, total)) else None

    def stored(self, tensor: pb.TensorProto | pb.SparseTensorProto) -> Tensor:
        """The fact of a tensor in an attribute."""
        if isinstance(tensor, pb.TensorProto) and not is_inline(tensor):
            self.walk.touch()  # its data is this model's own, and no part of the memo's key
        return Tensor(*from_tensor(tensor, self.walk.model))

    def lost(self, reason: str = "") -> Dim:
        """A size that cannot be worked out."""
        return self.walk.symbols.fresh(SizeKind.LOST, self.loss(reason))

    def loss(self, reason: str = "") -> Loss:
        inherited = next((value.loss for value in self.operands if value and value.loss), None)
        return inherited or Loss(self.node, reason or "its inputs do not determine the shape")

    def unknown_rank(self, reason: str) -> Tensor:
        self.reason = reason
        return Tensor()

    def data_size(self, reason: str, low: int = 0, high: Dim | None = None) -> Dim:
        """A size that depends on the values in a tensor."""
        top = inf if high is None else max(low, upper(high))
        return self.walk.symbols.fresh(SizeKind.DATA, Loss(self.node, reason), low, top)

    def size_from(self, operand: Fact | None, high: Dim | None = None) -> Dim:
        """A size that follows from elements of `operand` that are not known."""
        index = self._index(operand)
        value = None if index is None else self.operands[index]
        if value is None or not value.from_data or value.loss:
            return self.lost(f"the elements of {self.name(operand)} are not known")
        return self.data_size(f"it follows the values in `{value.name}`", high=high)

    def count_in(self, mask: Tensor, high: Dim | None) -> Dim:
        """How many elements of an input are set: one name per value, whoever counts."""
        value = self.operands[self._index(mask) or 0]
        assert value is not None
        self.walk.touch()  # the answer is for this value, not for any of its type
        if value not in self.walk.progress.counts:
            self.walk.progress.counts[value] = self.data_size(
                f"it counts what is set in `{value.name}`", high=high
            )
        return self.walk.progress.counts[value]

    def name_size(self, size: Dim, operand: Fact | None) -> Dim:
        """One plain name for a size that is a formula over raw elements, such as `max(_v, 0)`."""
        if not is_raw(size):
            return size
        name = self.size_from(operand, high=size)
        self.require(equal(size, name))
        return name
