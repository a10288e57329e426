"""The bytes that values hold at once, if nodes run in order and each value goes after its last use.

A reshaped value shares its operand's memory. Nothing else is fused, or computed in place.
"""

from __future__ import annotations

from collections import Counter
from typing import TypeAlias

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.cost import bodies
from onnxdoctor.inference.cost.amounts import possibly_largest
from onnxdoctor.inference.cost.examples import ExampleSizes
from onnxdoctor.inference.cost.measures import (
    CHANGING,
    TOO_LARGE,
    UNKNOWN_SHAPE,
    Measures,
    is_known,
)
from onnxdoctor.inference.dataflow import influences
from onnxdoctor.inference.facts import Fact, Map, Maybe, Seq, Tensor
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Scope, Value
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.symbolic import Dim, TooComplexError, ceildiv

MAX_PEAKS = 100

Peaks: TypeAlias = dict[Dim, Node | None]  # the sums that may be the largest, each with its place


def bytes_of(fact: Fact) -> Dim | str:
    """Or why that is not known."""
    if isinstance(fact, Maybe):
        return 0 if fact.present is False else bytes_of(fact.elem)
    if isinstance(fact, Seq):
        if fact.length == 0:
            return 0
        sizes = [bytes_of(item) for item in fact.items or (fact.elem,)]
        if reason := next((size for size in sizes if isinstance(size, str)), None):
            return reason
        total = sum(size for size in sizes if not isinstance(size, str))
        total *= 1 if fact.items else fact.length
    elif not isinstance(fact, Tensor) or fact.dtype == "string":
        is_loose = isinstance(fact, Tensor | Map)
        return "strings and maps have no fixed size" if is_loose else UNKNOWN_SHAPE
    elif fact.dtype is None or fact.shape is None:
        return UNKNOWN_SHAPE
    else:
        total = ceildiv(fact.size * dtypes.BY_NAME[fact.dtype].bits, 8)
    return total if is_known(total) else UNKNOWN_SHAPE


class Liveness:
    def __init__(
        self, measures: Measures, example: ExampleSizes, may_be_empty: frozenset[str]
    ) -> None:
        self._measures, self._example, self._may_be_empty = measures, example, may_be_empty
        self._varying = influences(measures.analysis)
        self._known: dict[Scope, Peaks] = {}
        self._bytes: dict[Fact, Dim | str] = {}
        self.missed: dict[Node | Graph, str] = {}  # with the reason

    def peaks(self, scope: Scope) -> Peaks:
        """The largest at the example sizes comes first."""
        if scope not in self._known:
            try:
                found = self._sums(scope)
                ranked = sorted(found, key=self._example, reverse=True)
                kept = possibly_largest(ranked, self._may_be_empty, MAX_PEAKS)
            except TooComplexError:
                found, kept = {0: None}, []
            if len(kept) in (0, MAX_PEAKS):
                self.missed[scope.graph] = f"{TOO_LARGE}, unless sizes are pinned"
            self._known[scope] = {dim: found[dim] for dim in kept or [0]}
        return self._known[scope]

    def _sums(self, scope: Scope) -> Peaks:
        graph = scope.graph
        # A body's inputs are its caller's memory.
        inputs = graph.required_inputs if graph is graph.model.main else ()
        held = {name: self._size(scope.lookup(name), graph) for name in inputs}
        viewed = _viewed(graph)
        uses = Counter(viewed.get(name, name) for node in graph.nodes for name in node.reads)
        uses.update(viewed.get(name, name) for name in graph.outputs)
        live = sum(held.values())
        found: Peaks = {live: None}
        for node in graph.order:
            visit = Visit(node, scope)
            made = {
                v.name: self._size(v, node) for v in visit.results if v and v.name not in viewed
            }
            before, live = live, live + sum(made.values())
            held |= made
            found.setdefault(live, node)
            # The peak of a call or a branch has its results in it. A loop keeps them beside it.
            for inner in self._inside(visit) if visit.bodies else ():
                found.setdefault(inner + (before if visit.trips is None else live), node)
            read = [viewed.get(name, name) for name in node.reads]
            uses.subtract(read)
            live -= sum(held.pop(name, 0) for name in (*read, *made) if uses[name] <= 0)
        return found

    def _inside(self, visit: Visit) -> list[Dim]:
        found = [peak for body in bodies.that_run(visit) for peak in self.peaks(body)]
        if not found or visit.trips is None:
            return found
        trips = self._measures.simplest(visit.trips)
        most = [bodies.largest(visit, peak, trips) for peak in found]
        known = [peak for peak in most if peak is not None and is_known(peak)]
        if len(known) < len(most):
            self.missed[visit.node] = CHANGING
        return known

    def _size(self, value: Value | None, maker: Node | Graph) -> Dim:
        """Nothing for what follows from weights alone, nor for the vectors that describe shapes."""
        if value is None or not (value.from_data or value in self._varying):
            return 0
        fact = self._measures.of(value)
        if not value.from_data and isinstance(fact, Tensor) and len(fact.shape or ()) <= 1:
            return 0
        if fact not in self._bytes:
            self._bytes[fact] = bytes_of(fact)
        size = self._bytes[fact]
        if isinstance(size, str):
            self.missed[maker] = size
            return 0
        return size


def _viewed(graph: Graph) -> dict[str, str]:
    """For each view, the value whose memory it is."""
    found: dict[str, str] = {}
    for node in graph.order:
        if node.inputs and node.outputs and traits_of(node).views:
            found[node.outputs[0]] = found.get(node.inputs[0], node.inputs[0])
    return found
