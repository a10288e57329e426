"""Declared types are claims: each is checked, and used only where inference knows less."""

from __future__ import annotations

from onnxdoctor.inference.describe import describe
from onnxdoctor.inference.facts import (
    ANY_SIZE,
    Fact,
    Maybe,
    Seq,
    Sparse,
    Tensor,
    Unknown,
    complete,
    join,
    types_clash,
)
from onnxdoctor.inference.labels import Labels
from onnxdoctor.inference.protos import from_declared, from_type
from onnxdoctor.inference.rules.portability.loose_annotation import LOOSE_ANNOTATION
from onnxdoctor.inference.rules.types.declared_type import DECLARED_TYPE
from onnxdoctor.inference.stale import Stale
from onnxdoctor.inference.values import Scope, Value
from onnxdoctor.inference.walk import Walk
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.symbolic import Dim, Expr, SizeKind, Symbol, is_equal
from onnxdoctor.symbolic.algebra import complexity


class Claims:
    def __init__(self, walk: Walk, *, trusted: bool) -> None:
        self._walk, self._trusted = walk, trusted
        self._exact: dict[bytes, Fact] = {}  # a fact that each declared type was last seen to fit
        self.labels = Labels(walk.symbols)
        self.used: set[Value] = set()

    def check_given(self, scope: Scope) -> None:
        """Check what is declared of a graph's inputs and initializers."""
        graph = scope.graph
        passed = {d.name: d for _, d in graph.declared("input")} if graph.owner else {}
        for name, value in scope.values.items():
            if value is None or name in graph.given_twice:
                continue
            if name not in passed or self._check_passed(value, graph, passed[name]):
                self.check(value, graph)

    def _check_passed(self, value: Value, graph: Graph, declaration: pb.ValueInfoProto) -> bool:
        # A carried value may change shape, so the body's word on that is not taken.
        serialised = declaration.type.SerializeToString()
        if self._compare(value, graph, serialised, adopt=isinstance(value.fact, Unknown)):
            return True
        if isinstance(value.fact, Tensor):  # the body may be written for either, so it gets neither
            value.retype(join(value.fact, from_type(declaration.type)))
            self._walk.symbols.name_unknowns(value, graph, "its declaration contradicts it")
            self._walk.progress.faults += 1
        return False

    def check_captured(self, scope: Scope) -> None:
        """Check the outputs that a subgraph takes straight from an outer graph."""
        for name in scope.graph.outputs:
            if name not in scope.values and scope.parent and (value := scope.lookup(name)):
                self.check(value.renamed(name), scope.graph)

    def check(self, value: Value, graph: Graph) -> None:
        for serialised in graph.serialised_types.get(value.name, ()):
            if not self._compare(value, graph, serialised, adopt=True):
                break

    def _compare(self, value: Value, graph: Graph, serialised: bytes, *, adopt: bool) -> bool:
        """False if the declared type is proven wrong."""
        inferred = value.given(self._walk.knowledge)
        if self._exact.get(serialised) == inferred:
            return True
        numbers = from_declared(serialised)
        # A function's labels are its own, and mean nothing at the call.
        declared = numbers if graph.root.is_function else self.labels.resolved(serialised)
        if _says_nothing_new(declared, inferred):
            self._exact[serialised] = inferred
            return True
        if isinstance(numbers, Unknown) or _enters_optional(graph, numbers, inferred):
            return True
        axes = contradiction(numbers, inferred)
        if axes is not None:
            self._report(value, graph, declared, axes)
            return False
        if isinstance(declared, Tensor) and graph is graph.model.main:
            self.labels.note(value, graph, declared, serialised)
        if (
            adopt
            and self._trusted
            and (completed := complete(inferred, declared, _is_gap)) != inferred
        ):
            value.retype(completed)
            self._walk.symbols.name_unknowns(
                value, value.maker if isinstance(value.maker, Node) else graph
            )
            self.used.add(value)
        return True

    def _report(self, value: Value, graph: Graph, declared: Fact, axes: list[int]) -> None:
        knowledge = self._walk.knowledge
        inferred = value.given(knowledge)
        is_constant = isinstance(value.maker, Node) and value.maker.op_type == "Constant"
        tolerated = is_constant or (
            isinstance(inferred, Seq) and not types_clash(declared, inferred)
        )
        stale = next(iter(self._walk.stale.among(value.sources)), None)
        if stale is None:
            stale = Stale()
            rule = LOOSE_ANNOTATION if tolerated else DECLARED_TYPE
            message = (
                f"`{value.name}` is declared {describe(declared)}, but it is {describe(inferred)}"
            )
            self._walk.report(stale.finding(rule, message, value, graph, declared, axes, knowledge))
        stale.declarations.append((graph, value.name))
        if not tolerated:
            self._walk.stale.add(value, stale, declared)


def _says_nothing_new(declared: Fact, inferred: Fact) -> bool:
    """The usual case: each size is as inferred, or is left open where the inputs decide it."""
    if not (isinstance(declared, Tensor) and isinstance(inferred, Tensor)):
        return False
    said, real = declared.shape, inferred.shape
    if said is None or real is None or len(said) != len(real):
        return declared == Tensor(inferred.dtype, real)
    for claim, size in zip(said, real, strict=True):
        if complexity(size)[0] >= SizeKind.DATA if claim is ANY_SIZE else claim != size:
            return False
    return declared.dtype == inferred.dtype


def _is_gap(dim: Dim) -> bool:
    """Lost, or read from a tensor at run time. A count such as NonZero's stays as it is."""
    return isinstance(dim, Expr) and any(
        isinstance(a, Symbol) and (a.kind is SizeKind.LOST or a.is_element) for a in dim.atoms
    )


def _enters_optional(graph: Graph, declared: Fact, inferred: Fact) -> bool:
    """A Loop's value that is optional on one side only is reported at the Loop."""
    in_loop = graph.owner is not None and graph.owner.op_type == "Loop"
    return in_loop and isinstance(declared, Maybe) and not types_clash(declared.elem, inferred)


def contradiction(declared: Fact, inferred: Fact) -> list[int] | None:
    """None if both can be true. Else the axes that differ, which are none for a clash of types."""
    if types_clash(declared, inferred):
        return []
    if isinstance(declared, Seq | Maybe) and isinstance(inferred, Seq | Maybe):
        return None if contradiction(declared.elem, inferred.elem) is None else []
    if not (isinstance(declared, Tensor | Sparse) and isinstance(inferred, Tensor | Sparse)):
        return None
    if declared.shape is None or inferred.shape is None:
        return None
    if len(declared.shape) != len(inferred.shape):
        return list(range(max(len(declared.shape), len(inferred.shape))))
    pairs = enumerate(zip(declared.shape, inferred.shape, strict=True))
    return [axis for axis, (a, b) in pairs if a is not ANY_SIZE and is_equal(a, b) is False] or None
