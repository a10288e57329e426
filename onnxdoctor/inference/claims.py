"""Declared types are claims: each is checked, and used only where inference knows less."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.diagnostics import Operand
from onnxdoctor.inference.describe import describe, is_stated, show, spans
from onnxdoctor.inference.facts import (
    ANY_SIZE,
    Fact,
    Maybe,
    Seq,
    Sparse,
    Tensor,
    Unknown,
    complete,
    types_clash,
)
from onnxdoctor.inference.faults import row
from onnxdoctor.inference.protos import from_type
from onnxdoctor.inference.values import Scope, Value
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.symbolic import Dim, Expr, Kind, evaluate, is_equal, parse, symbols_of

if TYPE_CHECKING:
    from onnxdoctor.inference.engine import Walk

_TRIAL_SIZES = (16, 48, 7, 256, 1, 2)


@dataclass
class Stale:
    """A wrong declaration, and those downstream that are wrong with it."""

    declarations: list[tuple[Graph, str]] = field(default_factory=list)


class Label(NamedTuple):
    """A declared size that is neither proven right nor proven wrong."""

    value: Value
    graph: Graph
    declared: Fact
    axis: int


class Claims:
    def __init__(self, walk: Walk, *, trusted: bool) -> None:
        self._walk, self._trusted = walk, trusted
        self._labels: dict[str, Dim] = {}
        self._stale: dict[Value, Stale] = {}
        self._doubtful: list[Label] = []
        self.used: set[Value] = set()

    def _resolve(self, _axis: int, declared: int | str | None) -> Dim:
        if not isinstance(declared, str):
            return ANY_SIZE if declared is None else declared
        if declared not in self._labels:
            parsed = parse(declared, self._walk.symbols.named)
            self._labels[declared] = ANY_SIZE if parsed is None else parsed
        return self._labels[declared]

    def check_given(self, scope: Scope) -> None:
        """Check what is declared of a graph's inputs and initializers."""
        graph = scope.graph
        own = (
            {d.name: d for d in graph.proto.input} if isinstance(graph.proto, pb.GraphProto) else {}
        )
        for name, value in scope.values.items():
            if value is not None and name not in graph.given_twice:
                if graph.owner and name in own:
                    # A carried value may change shape, so the body's word on that is not taken.
                    self._compare(value, graph, own[name], adopt=isinstance(value.fact, Unknown))
                self.check(value, graph)

    def check_captured(self, scope: Scope) -> None:
        """Check the outputs that a subgraph takes straight from an outer graph."""
        for name in scope.graph.outputs:
            if name not in scope.values and scope.parent and (value := scope.lookup(name)):
                self.check(value.renamed(name), scope.graph)

    def check(self, value: Value, graph: Graph) -> Value:
        for declaration in graph.declarations.get(value.name, ()):
            if not self._compare(value, graph, declaration, adopt=True):
                break
        return value

    def _compare(
        self, value: Value, graph: Graph, declaration: pb.ValueInfoProto, *, adopt: bool
    ) -> bool:
        # A function's labels are its own, and mean nothing at the call.
        in_function = graph.root.is_function
        declared = (
            from_type(declaration.type)
            if in_function
            else from_type(declaration.type, self._resolve)
        )
        inferred = value.given(self._walk.knowledge)
        if isinstance(declared, Unknown):
            return True
        numbers = from_type(declaration.type)
        if _enters_optional(graph, numbers, inferred):
            return True
        axes = contradiction(numbers, inferred)
        if axes is not None:
            self._report(value, graph, declared, axes)
            return False
        if (
            isinstance(declared, Tensor)
            and isinstance(inferred, Tensor)
            and graph is graph.model.main
        ):
            pairs = enumerate(zip(declared.shape or (), inferred.shape or (), strict=False))
            self._doubtful += [
                Label(value, graph, declared, axis)
                for axis, (a, b) in pairs
                if a not in (b, ANY_SIZE)
            ]
        if adopt and self._trusted:
            completed = complete(inferred, declared, _is_gap)
            if completed != inferred:
                value.fact, value.loss = completed, None
                self._walk.name_unknowns(
                    value, value.maker if isinstance(value.maker, Node) else graph
                )
                self.used.add(value)
        return True

    def _report(self, value: Value, graph: Graph, declared: Fact, axes: list[int]) -> None:
        stale = next((self._stale[s] for s in value.sources if s in self._stale), None)
        inferred = value.given(self._walk.knowledge)
        is_constant = isinstance(value.maker, Node) and value.maker.op_type == "Constant"
        tolerated = is_constant or (
            isinstance(inferred, Seq) and not types_clash(declared, inferred)
        )
        if stale is None:
            stale = Stale()
            rule = "loose-annotation" if tolerated else "declared-type"
            message = (
                f"`{value.name}` is declared {describe(declared)}, but it is {describe(inferred)}"
            )
            self._walk.report(self._finding(rule, message, value, graph, declared, axes, stale))
        stale.declarations.append((graph, value.name))
        if not tolerated:
            self._stale[value] = stale

    def _finding(
        self,
        rule: str,
        message: str,
        value: Value,
        graph: Graph,
        declared: Fact,
        axes: list[int],
        stale: Stale,
    ) -> Finding:
        where = "output" if value.name in graph.outputs else "value_info"
        where = "input" if graph.owner and value.name in graph.inputs else where
        rows = (
            Operand("declared", value.name, describe(declared), where, spans(declared, axes)),
            row("inferred", value, self._walk.knowledge, axes),
        )
        maker = value.maker
        at = maker if isinstance(maker, Node) and maker.graph is graph else graph
        remedy = (
            "correct the declaration or, if it says what was meant, the node that makes the value"
        )
        return Finding(message, remedy, at, value.name, (), rows, stale, rule)

    def wrong_labels(self) -> Iterator[Finding]:
        """Declared sizes that are false for some inputs, shown by sizes that meet every need."""
        walk = self._walk
        found: dict[tuple[Dim, Dim], Stale] = {}
        trials = list(islice(self._trials(), 3)) if self._doubtful else []
        for value, graph, declared, axis in self._doubtful:
            inferred = value.given(walk.knowledge)
            assert isinstance(declared, Tensor)
            assert isinstance(inferred, Tensor)
            said, real = declared.dims[axis], inferred.dims[axis]
            if (said, real) in found:
                found[said, real].declarations.append((graph, value.name))
            elif is_stated(real) and any(
                _differ(walk.knowledge.simplify(said), real, t) for t in trials
            ):
                stale = found[said, real] = Stale([(graph, value.name)])
                message = f"axis {axis} of `{value.name}` is declared {show(said)}, but it is {show(real)}"
                yield self._finding(
                    "loose-annotation", message, value, graph, declared, [axis], stale
                )

    def _trials(self) -> Iterator[dict[str, int]]:
        walk = self._walk
        free = {name: dim for name, dim in walk.symbols.named.items() if isinstance(dim, Expr)}
        for base in _TRIAL_SIZES:
            drawn = {name: base * (rank + 2) for rank, name in enumerate(free)}
            try:
                sizes = {
                    n: evaluate(walk.knowledge.simplify(dim), drawn) for n, dim in free.items()
                }
            except (KeyError, ZeroDivisionError):
                continue
            needs = [n.condition for n in walk.progress.needs]
            if all(c.holds(sizes) for c in needs if all(s.name in sizes for s in c.symbols)):
                yield sizes


def _differ(a: Dim, b: Dim, sizes: dict[str, int]) -> bool:
    try:
        return evaluate(a, sizes) != evaluate(b, sizes)
    except (KeyError, ZeroDivisionError):
        return False


def _is_gap(dim: Dim) -> bool:
    """Lost, or read from a tensor at run time. A count such as NonZero's stays as it is."""
    return any(s.kind is Kind.LOST or s.name.startswith("_v") for s in symbols_of([dim]))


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
    return [axis for axis, (a, b) in pairs if is_equal(a, b) is False] or None
