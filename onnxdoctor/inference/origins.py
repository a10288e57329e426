"""Follows a value back to where it comes from, into and out of subgraphs and functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onnxdoctor.model.graph import Node
from onnxdoctor.model.wiring import Vertex, Wire, Wiring

# What is followed, such as the element type or the shape, as text. Empty where it is not known.
Aspect = Callable[[Wire], str]


class Tracer:
    """`noted` is what a finding's notes point at, such as the call or the loop that it arose in."""

    def __init__(self, wiring: Wiring, noted: Sequence[Vertex | None]) -> None:
        self._wiring, self._noted = wiring, noted
        # A function is drawn for one call only, since another call would pass other values.
        self.calls = [node for node in noted if isinstance(node, Node) and node.callee]

    def incoming(self, vertex: Vertex) -> list[Wire]:
        return self._wiring.incoming(vertex, self.calls)

    def way_to(self, last: Wire, aspect: Aspect) -> list[Wire]:
        """The way that ends in `last`, from the first value that has the same aspect.

        The inputs and outputs of a subgraph or a function make nothing, so it passes through them.
        """
        way, seen = [last], {last.target, last.source}
        while True:
            source, wanted = way[-1].source, aspect(way[-1])
            wires = [*self._results(way[-1]), *self.incoming(source)]
            if isinstance(source, Node):
                wires = [wire for wire in wires if wanted and aspect(wire) == wanted]
            if (wire := next((wire for wire in wires if wire.source not in seen), None)) is None:
                return way[::-1]
            if isinstance(source, Node) and wire.graph is source.callee:
                self.calls.append(source)
            seen.add(wire.source)
            way.append(wire)

    def _results(self, wire: Wire) -> list[Wire]:
        """The wires inside a value's maker that give the value."""
        node = wire.source
        drawn = [call.callee for call in self.calls if call is not node]
        if isinstance(node, Node) and node.callee in drawn:
            return []
        return self._wiring.results(node, wire.name)

    def carried(self, vertex: Vertex) -> list[Wire]:
        """How an input of a loop's body is made anew, if the finding is about one iteration."""
        wire = self._wiring.carried(vertex) if vertex.graph.owner in self._noted else None
        return [*self.incoming(wire.source), wire] if wire else []
